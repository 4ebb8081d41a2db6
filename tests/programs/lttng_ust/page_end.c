/* Strings of many lengths that end at, or a little before, a page that cannot be read. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *end;

/* A prebuilt probe asks twice: to measure the string, then to copy it. */
static const char *fickle_text(void)
{
    static int calls;

    return calls++ ? strcpy(end - sizeof "short", "short") : "a good deal longer at first";
}

#define TRACEPOINT_DEFINE
#define TRACEPOINT_CREATE_PROBES
#include "page_end.h"

int main(void)
{
    const size_t page = sysconf(_SC_PAGESIZE);

    end = (char *)mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
          page;
    mprotect(end, page, PROT_NONE);
    for (int gap = 0; gap < 40; gap++) {
        for (int length = 1; length < 70; length++) {
            char *text = memset(end - gap - 1 - length, 'x', length + 1 + gap);

            text[length] = '\0';
            tracepoint(page, text, gap, text);
        }
    }
    tracepoint(page, fickle, 7);
    return 0;
}
