/*
 * The registry is the segment in which a user's programs meet the tracers. Whoever comes
 * first creates it, already marked for removal, so it lasts as long as somebody is attached. A
 * race may make two; tracers look for all of them, by their size. Zeroed memory is an empty
 * registry.
 *
 * Gates: a tracer stores its rules word, then a fresh token in every gate. A program that finds a
 * token which it has not seen reads the rules words. If no rule could match the event in any
 * process, it swaps that same token for zero, which fails if a tracer has been there since.
 * The slots of <sillage/mark.h> follow the same rule, with a mark for zero.
 */
#pragma once

#include "shared/catalog.h"
#include "shared/segment.h"
#include "shared/watchers.h"

#include <sillage/mark.h>
#include <stdint.h>

enum {
    TRACER_USER_DAEMON,
    TRACER_SYSTEM_DAEMON,
    /* The same two, outside the container that the registry is in. */
    TRACER_OUTER_USER_DAEMON,
    TRACER_OUTER_SYSTEM_DAEMON,
    TRACER_FIRST_RECORDER, /* each `record` inside another takes the next place */
    TRACER_COUNT = TRACER_FIRST_RECORDER + 6,
};

enum {
    GATE_NEWBORN = 1,
    REGISTRY_TROUBLES = 64,
    REGISTRY_PROGRAMS = 1024,
    REGISTRY_SPARE_GATES = 1 << 18,
};

enum trouble_kind {
    TROUBLE_BUFFER = 1,   /* could not attach or create a channel's buffer */
    TROUBLE_RULES,        /* could not read the rules */
    TROUBLE_MEMORY,       /* could not map private memory */
    TROUBLE_DESCRIPTION,  /* `detail` breaks the limits on events, or is refused for `number` */
    TROUBLE_CATALOG,      /* `detail` got no id, so its records are counted as lost */
    TROUBLE_TOO_LARGE,    /* a record of `detail`, of `number` bytes, did not fit in a block */
    TROUBLE_COUNTER,      /* a perf counter failed, and a marker was recorded in its place */
    TROUBLE_NO_SYSCALLS,  /* the rules have changed, and it may make no system call to read them */
    TROUBLE_NO_CLOCK,     /* it has forbidden itself the cycle counter */
    TROUBLE_OTHER_USER,   /* it descends from the recorder, but may not follow its user's rules */
    TROUBLE_LATE_WATCHER, /* the program `detail` switched its tracepoints on too late */
    TROUBLE_UNPATCHED,    /* `number` kept its functions from being patched */
    TROUBLE_STATE,        /* `number` kept the event `detail` from being kept as state */
    TROUBLE_PLUG_IN,      /* `number` is an enum plug_in_trouble */
};

struct trouble {
    uint32_t sequence; /* written last: this report's place in `trouble_count`, plus 1 */
    uint32_t kind;
    uint64_t channel; /* its serial, or 0 if it concerns all */
    int32_t pid;
    int32_t number;         /* errno */
    uint64_t rules_read_at; /* the machine's time when the program last knew all the rules, or 0 */
    char program[16];
    char detail[88];
};

/* For listing only, so it is enough that a tracer can check it against /proc. */
struct registry_program {
    int32_t pid; /* 0 if the place is free */
    uint32_t events[CATALOG_CAPACITY / 32];
};

struct registry {
    uint32_t marks[SILLAGE_MARKS_SIZE_ / 4]; /* whole pages, which programs map a second time */
    uint32_t forbidden_slots[SILLAGE_MARK_SLOTS_ / 32 + 1]; /* a bit for each that takes no mark */
    uint64_t home;       /* the identity of the run directory whose daemon may trace here */
    uint64_t recording;  /* the token of the recording that it is for, if any */
    uint32_t changes;    /* the source of tokens, and a futex */
    uint32_t last_token; /* of a change that has been to every slot and gate */
    uint32_t has_looked; /* a program has looked for the rules of tracers outside the container */
    uint32_t spare_gates_taken;
    uint32_t trouble_count;
    uint32_t programs_started;
    uint32_t has_state;               /* a program keeps events, to tell each new chunk */
    uint64_t rules[TRACER_COUNT];     /* a rules_word(), or 0 if that tracer has never been */
    uint32_t gates[CATALOG_CAPACITY]; /* by id */
    struct trouble troubles[REGISTRY_TROUBLES];
    struct watcher_table watchers;
    struct event_catalog
        catalog; /* near the start, so that one page table maps what programs touch */
    struct registry_program programs[REGISTRY_PROGRAMS];
    /* One for each site that the catalog has no room for. The last is shared and never closed. */
    uint32_t spare_gates[REGISTRY_SPARE_GATES + 1];
};

#define REGISTRY_SHARED_SIZE (sizeof(struct registry) + 1)
#define REGISTRY_RECORDER_SIZE (sizeof(struct registry) + 2)

/* Or one more. Such a program can't be traced, but is named. */
#define RELEASE_1_REGISTRY_SIZE 6566513

static inline bool looks_like_registry(size_t size)
{
    return size == REGISTRY_SHARED_SIZE || size == REGISTRY_RECORDER_SIZE;
}

/* Names one immutable snapshot of a tracer's rules. `segment` is -1 if it has none. */
static inline uint64_t rules_word(int segment, uint32_t serial)
{
    return (uint64_t)serial << 32 | (uint32_t)segment;
}

static inline int rules_word_segment(uint64_t word)
{
    return word ? (int)(uint32_t)word : -1;
}

/* The registry that a recording's token names, or NULL. `*status` tells whose it is. */
struct registry *registry_of_recorder(uint64_t recording, struct shmid_ds *status);
/*
 * Finds the user's registry for a recording, or for a home if `recording` is 0, or makes it. `*id`
 * is a guess on entry, or -1.
 */
struct registry *registry_join(uint64_t home, uint64_t recording, int *id);
/* For a site that has no id. */
uint32_t *registry_take_spare_gate(struct registry *registry);

/* Gives the change that watchers will have applied once they follow these rules. */
uint32_t registry_publish(struct registry *registry, unsigned tracer, uint64_t word);

/*
 * A daemon's hint is a symbolic link in its run directory, whose text is its rules word, its
 * registry and its IPC namespace. It writes the hint before it looks for registries, and a program
 * joins a registry before it reads the rules word from the hint, so one of them always tells the
 * registry.
 */
#define HINT_NAME "rules"
#define HINT_FORMAT "%" PRIx64 ":%d:%" PRIu32

struct hint {
    uint64_t rules;
    int registry;
    uint32_t ipc_namespace;
};

/* {0, -1, 0} if there is none. */
struct hint hint_read(const char *run_directory);
