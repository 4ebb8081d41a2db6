/*
 * Contexts as the probe reads them. Everything here links libc alone, allocates nothing and is
 * safe in a signal handler. Only context_refresh() and context_read() may change errno.
 */
#pragma once

#include <sillage/event.h>

#include <stdbool.h>

/* The numbers are part of the shared-memory format. */
enum context_kind {
    CONTEXT_VPID = 1,
    CONTEXT_VTID,
    CONTEXT_PROCNAME,
    CONTEXT_PTHREAD_ID,
    CONTEXT_VUID,
    CONTEXT_VEUID,
    CONTEXT_VSUID,
    CONTEXT_VGID,
    CONTEXT_VEGID,
    CONTEXT_VSGID,
    CONTEXT_CGROUP_NS,
    CONTEXT_IPC_NS,
    CONTEXT_MNT_NS,
    CONTEXT_NET_NS,
    CONTEXT_PID_NS,
    CONTEXT_TIME_NS,
    CONTEXT_USER_NS,
    CONTEXT_UTS_NS,
    CONTEXT_IP,
    CONTEXT_PERF,
    CONTEXT_STACK,
    CONTEXT_ACQUIRING_STACK, /* the same, but STACK_NONE unless event_acquires() */
    CONTEXT_CPU_ID,
    CONTEXT_APPLICATION, /* its `perf_config` is the offset of PROVIDER:NAME in the rules */
    CONTEXT_KIND_END,
};

struct context_spec {
    uint32_t kind;
    uint32_t perf_type; /* with perf_config, as perf_event_open(2) takes them; else zero */
    uint64_t perf_config;
};

/* The context_cache_bit() of each value that a thread can't change. */
#define CONTEXT_LASTING_BITS (1U << CONTEXT_VPID | 1U << CONTEXT_VTID | 1U << CONTEXT_PTHREAD_ID)

#define CONTEXT_MAX_COUNTERS 16           /* different perf counters in one thread */
#define CONTEXT_COUNTER_FAILED UINT64_MAX /* recorded for a counter that could not be read */

/* One for each thread; a zeroed one is empty. At least 8 bytes follow every value. */
struct context_cache {
    uint32_t valid; /* the context_cache_bit() of each value that is filled in */
    int32_t vpid, vtid;
    char procname[16];
    uint32_t uids[3], gids[3]; /* real, effective, saved */
    uint64_t pthread_id;
    uint64_t namespaces[8];
    uint16_t counters[CONTEXT_MAX_COUNTERS]; /* private to counter.c */
};

/* Set where a seccomp filter would kill the calls that counters make. They then all fail. */
extern bool counters_forbidden __attribute__((visibility("hidden")));

struct context_type {
    struct sillage_field field; /* without a name if that varies */
    int cache_offset;           /* or -1 */
};

/* Indexed by enum context_kind. */
extern const struct context_type context_types[CONTEXT_KIND_END];

/* The other functions take only specifications that pass this. */
bool context_spec_valid(const struct context_spec *spec);
/* In bytes, in a record. Of an application's, it is the room for a number. */
size_t context_size(const struct context_spec *spec);
/* Where the cache keeps those bytes, or -1 for a context that context_read() must fetch. */
int context_cache_offset(const struct context_spec *spec);
/* Zero for a context that is not cached. */
uint32_t context_cache_bit(const struct context_spec *spec);

static inline bool context_is_stack(uint32_t kind)
{
    return kind == CONTEXT_STACK || kind == CONTEXT_ACQUIRING_STACK;
}

/* False for the preloads' events that release something, or go on with a call that has begun. */
bool event_acquires(const char *name);

/* Fills in the values of `bits` that are not valid yet. */
void context_refresh(struct context_cache *cache, uint32_t bits);
/*
 * Stores context_size() bytes, of any context but a stack or an application's. False if a counter
 * failed, and they are CONTEXT_COUNTER_FAILED.
 */
bool context_read(const struct context_spec *spec, struct context_cache *cache, const void *caller,
                  void *out);
/* Fills in all that is not valid from another thread's cache, with no system call. */
void context_inherit(struct context_cache *cache, const struct context_cache *model);
/* The caller's id as libc remembers it, which it does not after vfork() or a bare clone(). */
int32_t context_thread_id(void);
/* The inode of the caller's PID namespace, or 0 without /proc. */
uint64_t context_pid_namespace(void);
/* Forgets what a thread can change about itself: its name, credentials and namespaces. */
void context_expire(struct context_cache *cache);
void context_after_fork(struct context_cache *cache);
