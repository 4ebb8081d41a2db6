// Fields that point into temporaries, as Qt's do. Each temporary reuses the last one's memory.
#include <cstring>
#include <string>

static char pool[4][16];
static int in_use;

struct Bytes {
    char *text;
    explicit Bytes(const char *from) : text(std::strcpy(pool[in_use++], from))
    {
    }
    ~Bytes()
    {
        in_use--;
    }
    const char *data() const
    {
        return text;
    }
};

struct Name {
    const char *text;
    Bytes utf8() const
    {
        return Bytes(text);
    }
};

#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "temporaries.h"

// A second provider in the file, and in the other spelling.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#include "tick.h"

template <class T> inline void greet(T spare)
{
    lttng_ust_tracepoint(cxx, names, Name{"Ada"}, Name{"Byron"}, "text", spare);
}

int main()
{
    greet(1);
    for (int n = 0; n < 2; n++) {
        lttng_ust_tracepoint(cxx, copied, "Ada", "Byron");
        lttng_ust_tracepoint(cxx, lent, "Ada", -n, n ? "Byron" : nullptr, 0.5);
    }
    tracepoint(tick, step, "second", 2);
}
