/* The providers of application contexts, which LTTng's agents for Java register. */
#include "shared/context/application.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These are found by name, so no header of ours declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum v1_dynamic_type {
    V1_DYNAMIC_NONE = 0,
    V1_DYNAMIC_FLOAT = 9, /* the integers come before it */
    V1_DYNAMIC_DOUBLE,
    V1_DYNAMIC_STRING,
};

struct v1_context_value {
    enum v1_dynamic_type type;
    union sillage_value value;
};

struct v1_app_context {
    uint32_t struct_size;
    void *event_field;
    const char *name;
};

struct v1_context_provider {
    uint32_t struct_size;
    const char *name; /* $app.PROVIDER */
    void (*get_size)(void), (*record)(void);
    void (*get_value)(const struct v1_app_context *context, void *probe_context,
                      struct v1_context_value *value);
};

struct known_context_provider {
    const struct v1_context_provider *provider;
    struct known_context_provider *next;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static struct known_context_provider *providers;

/* `name` may go on with a colon. */
static const struct v1_context_provider *find_provider(const char *name)
{
    const size_t length = strcspn(name, ":");

    for (const struct known_context_provider *known = providers; known; known = known->next)
        if (strncmp(known->provider->name, name, length) == 0 && !known->provider->name[length])
            return known->provider;
    return NULL;
}

/* With the fewest digits that give the same number back. */
static void print_real(struct app_value *out)
{
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(out->digits, sizeof out->digits, "%.*g", digits, out->value.f64);
        if (strtod(out->digits, NULL) == out->value.f64)
            return;
    }
}

static void read_context(const char *name, struct app_value *out)
{
    char whole[sizeof APP_CONTEXT_PREFIX + SILLAGE_MAX_NAME];
    struct v1_context_value found = {0};
    const int saved = errno;

    snprintf(whole, sizeof whole, APP_CONTEXT_PREFIX "%s", name);
    if (pthread_rwlock_rdlock(&lock) == 0) {
        const struct v1_context_provider *provider = find_provider(whole);

        if (provider)
            provider->get_value(
                &(struct v1_app_context){sizeof(struct v1_app_context), NULL, whole}, NULL, &found);
        pthread_rwlock_unlock(&lock);
    }
    out->value = found.value;
    if (found.type == V1_DYNAMIC_STRING) {
        out->type = found.value.string ? SILLAGE_TYPE_STRING : 0;
    } else if (found.type == V1_DYNAMIC_FLOAT || found.type == V1_DYNAMIC_DOUBLE) {
        out->type = SILLAGE_TYPE_FLOAT;
        print_real(out);
    } else if (found.type != V1_DYNAMIC_NONE) {
        out->type = SILLAGE_TYPE_SIGNED;
        snprintf(out->digits, sizeof out->digits, "%" PRId64, found.value.i);
    }
    errno = saved;
}

SILLAGE_API struct known_context_provider *
lttng_ust_context_provider_register(const struct v1_context_provider *provider)
{
    struct known_context_provider *known = NULL;

    if (strncmp(provider->name, APP_CONTEXT_PREFIX, strlen(APP_CONTEXT_PREFIX)) != 0 ||
        strchr(provider->name, ':'))
        return NULL;
    pthread_rwlock_wrlock(&lock);
    if (!find_provider(provider->name) && (known = malloc(sizeof *known))) {
        *known = (struct known_context_provider){provider, providers};
        providers = known;
    }
    pthread_rwlock_unlock(&lock);
    sillage_private_provide_contexts(read_context);
    return known;
}

SILLAGE_API void lttng_ust_context_provider_unregister(struct known_context_provider *known)
{
    pthread_rwlock_wrlock(&lock);
    for (struct known_context_provider **link = &providers; *link; link = &(*link)->next) {
        if (*link == known) {
            *link = known->next;
            free(known);
            break;
        }
    }
    pthread_rwlock_unlock(&lock);
}
