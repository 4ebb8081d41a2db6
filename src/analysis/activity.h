/* The things that time is spent on, each under one name and with its totals. */
#pragma once

#include "analysis/histogram.h"
#include "analysis/symbols/modules.h"

enum activity_kind {
    ACTIVITY_FUNCTION,
    ACTIVITY_SPAN,
    ACTIVITY_SYSCALL,
    ACTIVITY_WAIT,    /* a reason to be off the CPU */
    ACTIVITY_RUNNING, /* a thread on a CPU */
    ACTIVITY_EVENT,
    ACTIVITY_SAMPLED, /* a function in which samples found a thread */
    ACTIVITY_PROGRAM,
    ACTIVITY_MESSAGE, /* of ROS 2, from its publication to a callback */
    ACTIVITY_SITE,    /* a place in the code that allocates or locks */
};

struct activity {
    uint64_t count;
    uint64_t self, total;
    uint64_t open;              /* frames on the stacks of all threads */
    struct histogram durations; /* of the calls that were seen whole */
    uint64_t slow_from;         /* the least duration that would be among the slowest */
    struct slowest *slowest;    /* of the whole calls, or NULL */
    uint64_t ambiguous;         /* spans whose end may have been a namesake's */
    uint64_t errors;            /* of a system call */
    uint64_t bytes, live_bytes; /* of a site */
    uint32_t index;             /* dense, from 0 */
    enum activity_kind kind;
    char *name;
    char *source; /* FILE:LINE, or the module, or NULL */
};

enum {
    MOST_ACTIVITIES = 100000,
    ADDRESS_CACHE_SIZE = 1 << 14,
};

struct known_address {
    uint64_t address;
    int64_t valid_until;
    struct activity *activity;
    uint32_t pid;
};

struct activities {
    VECTOR(struct activity *) all;
    struct map by_key;
    struct modules modules;
    struct known_address cache[ADDRESS_CACHE_SIZE];
    VECTOR(struct error *) missing_symbols;
    bool has_unknown_address, overflowed;
};

struct activity *activity_named(struct activities *activities, enum activity_kind kind,
                                const char *name);
/* One of several that have the name, which `scope` tells apart. */
struct activity *activity_within(struct activities *activities, enum activity_kind kind,
                                 const char *name, uint64_t scope);
/* The slow half of activity_at(). */
void activity_resolve(struct activities *activities, enum activity_kind kind, int64_t time,
                      struct known_address *known);

/* activity_at(), with the time until which that holds. Valid until the next call. */
static inline const struct known_address *activity_address(struct activities *activities,
                                                           enum activity_kind kind, uint32_t pid,
                                                           uint64_t address, int64_t time)
{
    struct known_address *known =
        &activities->cache[(address ^ address >> 14 ^ pid * 61) % ADDRESS_CACHE_SIZE];

    if (known->address != address || known->pid != pid || time >= known->valid_until ||
        !known->activity || known->activity->kind != kind) {
        *known = (struct known_address){.address = address, .pid = pid};
        activity_resolve(activities, kind, time, known);
    }
    return known;
}

/* The function that starts at an address, or the site of the call that returns to it. */
static inline struct activity *activity_at(struct activities *activities, enum activity_kind kind,
                                           uint32_t pid, uint64_t address, int64_t time)
{
    return activity_address(activities, kind, pid, address, time)->activity;
}

/* The site of a stack's innermost frame, or NULL if that is not known. */
struct activity *site_of_stack(struct activities *activities, uint64_t number);

/* The name of the variable at an address, or else the address. To be freed. */
char *variable_name(struct activities *activities, uint32_t pid, uint64_t address, int64_t time);
void activities_free(struct activities *activities);
