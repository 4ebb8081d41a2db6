/*
 * Joins tracepoints to the events of providers, by name, as either is loaded and unloaded.
 * libsillage and the stand-in each have their own instance. Callers hold linkage_lock().
 */
#pragma once

#include <lttng/sillage/abi.h>
#include <stdbool.h>

/* What a provider offers: a structure that starts with its identity. */
typedef const struct sillage_tp_identity linkage_offer;

struct linkage_provider {
    struct linkage_provider *next;
    linkage_offer **offers; /* sorted when they are first searched */
    size_t count;
    bool sorted;
    bool has_namesake; /* another provider has had its name, so its offers are sorted */
};

/* Of the providers that offer one event, this many record it. */
#define LINKAGE_MOST_OFFERS 16

/* How one layout of tracepoint is read and linked. */
struct linkage_layout {
    struct sillage_tp_identity (*identify)(const void *point, char name[SILLAGE_MAX_NAME + 1]);
    bool (*is_linked)(const void *point);
    /*
     * Gives all that is on offer for the point, oldest first. After one was withdrawn, it is called
     * again once no thread is using that.
     */
    void (*link)(void *point, linkage_offer *const *offers, size_t count);
};

/* The tracepoints of one program or library. */
struct linkage_module {
    struct linkage_module *next;
    void *const *points; /* may hold NULLs */
    size_t count;
    const struct linkage_layout *layout;
};

/* The lock is also taken around fork(). */
void linkage_lock(void);
void linkage_unlock(void);

void linkage_add_provider(struct linkage_provider *provider);
/* Waits until no other thread is in the provider's code. False as for grace_wait(). */
bool linkage_remove_provider(struct linkage_provider *provider);

/*
 * The one after `previous`, or the first, among the offers that suit a point and come from
 * providers with namesakes. Instead of holding the lock, the caller may be inside grace_enter().
 */
linkage_offer *linkage_next_namesake(linkage_offer *wanted, struct linkage_provider **previous);

void linkage_add_module(struct linkage_module *module);
void linkage_remove_module(struct linkage_module *module);
struct linkage_module *linkage_first_module(void);
