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
};

/* How one layout of tracepoint is read and linked. */
struct linkage_layout {
    struct sillage_tp_identity (*identify)(const void *point, char name[SILLAGE_MAX_NAME + 1]);
    linkage_offer *(*linked_to)(const void *point);
    /* NULL unlinks. No thread is using the point's last offer when it is given a new one. */
    void (*link)(void *point, linkage_offer *offer);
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

void linkage_add_module(struct linkage_module *module);
void linkage_remove_module(struct linkage_module *module);
struct linkage_module *linkage_first_module(void);
