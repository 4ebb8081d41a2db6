/* Provides two application contexts as LTTng's agent for Java does, whose header is private. */
#include <lttng/tracef.h>
#include <stdint.h>
#include <string.h>

struct context {
    uint32_t size;
    void *field;
    const char *name;
};

struct value {
    enum {
        REAL = 10,
        STRING
    } type;
    union {
        double real;
        const char *string;
    };
};

struct provider {
    uint32_t size;
    const char *name;
    void *get_size, *record;
    void (*get_value)(const struct context *, void *, struct value *);
    void *data;
};

void *lttng_ust_context_provider_register(struct provider *provider);
void lttng_ust_context_provider_unregister(void *registered);

static const char *item;
static double price;

static void get_value(const struct context *context, void *probe, struct value *value)
{
    (void)probe;
    *value = strcmp(context->name, "$app.shop:item") == 0 ? (struct value){STRING, .string = item}
                                                          : (struct value){REAL, .real = price};
}

static void sell(const char *sold, double paid)
{
    item = sold;
    price = paid;
    lttng_ust_tracef("sold");
}

int main(void)
{
    static char long_name[1000];
    struct provider provider = {sizeof provider, "$app.shop", .get_value = get_value};
    void *registered = lttng_ust_context_provider_register(&provider);

    sell("tea", 1.5);
    sell("milk", 3);
    sell(memset(long_name, 't', sizeof long_name - 1), 2.1);
    lttng_ust_context_provider_unregister(registered);
    sell("tea", 5);
    lttng_ust_tracef("gone");
    return !registered;
}
