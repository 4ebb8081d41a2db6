/*
 * One snapshot of a tracer's rules, in a segment that does not change once it is published.
 * Programs follow only their own user's and root's. Offsets count from the start of the snapshot.
 */
#pragma once

#include "shared/ring/layout.h"
#include "shared/span_selection.h"

#include <string.h>

#define RULES_MAGIC UINT64_C(0x73656c75522e6c53)

struct rules_list {
    uint32_t offset, count;
};

struct rule {
    uint32_t pattern;
    struct rules_list exclusions; /* offsets of patterns */
    struct rules_list filter;     /* bytes of a compiled filter; none accepts everything */
    uint16_t most_severe, least_severe;
    uint32_t update; /* in a map's channel, the offset of a struct map_rule */
};

enum {
    TRACK_PID,
    TRACK_UID,
    TRACK_GID,
    TRACK_COUNT,
};

struct rules_tracker {
    uint32_t restricted;
    struct rules_list ids;
};

enum channel_flag {
    CHANNEL_OVERWRITES = 1,
    CHANNEL_PER_PROCESS = 2,
    CHANNEL_USES_COUNTER = 4,
    CHANNEL_PREFAULTS = 8,
    /* A program that changes its user keeps the buffer that it has. */
    CHANNEL_OUTLASTS_USER = 16,
    /* Its reader wants to hear of every record, not only of every block. */
    CHANNEL_IS_URGENT = 32,
    CHANNEL_COUNTS_EACH_MATCH = 64, /* see struct map_config */
    CHANNEL_HAS_PLUG_IN_CLOCK = 128,
};

struct rules_channel {
    uint64_t serial;      /* random, and new at each start */
    uint64_t state_dump;  /* changes when programs should describe their state again */
    uint64_t state_round; /* the same for the events that they keep, or 0 if they are not wanted */
    uint64_t patience_ns; /* how long a writer waits for room */
    uint64_t stall_limit_ns;
    struct ring_geometry geometry;
    uint32_t flags;
    int32_t segment;            /* the buffer for the tracer's own user, or -1 */
    uint32_t file;              /* the path of a file that holds that buffer instead, or 0 */
    struct rules_list contexts; /* struct context_spec */
    struct rules_list rules;
    struct rules_tracker trackers[TRACK_COUNT];
};

/* A tracer's doorbell. Root's is open to all, so what it says is only a hint. */
struct bell {
    uint32_t rings; /* a futex */
    /* For programs of other users, whose registries may vanish before the tracer looks. */
    int32_t failure; /* an errno */
    uint32_t failed_user;
};

/* Tracers recognise these segments by their size, or by its low 16 bits. */
#define BELL_SIZE 0x5b2
#define RULES_SIZE_MARK 0x5b59
/* Of rules that no hint leads to: a container's and a recorder's. Programs look for them. */
#define UNHINTED_RULES_SIZE_MARK 0x5b5a
#define RULES_SIZE_STEP 0x10000

struct rules {
    uint64_t magic;
    uint32_t version; /* CONTROL_VERSION */
    uint32_t serial;
    uint64_t tracer;     /* what its buffers are marked with */
    int64_t time_offset; /* of the tracer's time namespace, whose times the rings hold */
    uint32_t size;
    uint32_t tracer_uid;  /* left to each program, whose user namespace decides it */
    uint32_t tracer_life; /* a life token */
    int32_t bell;         /* the segment that a program rings when it has made a buffer */
    struct rules_list channels;
    uint32_t wants_arrivals; /* a program also rings the bell when it starts or forks */
    uint32_t place;          /* the tracer's, in a registry */
    uint64_t audience;       /* the home or the recording that they are for, or 0 for everybody */
    uint32_t is_current;     /* set last, and cleared before registries hear of the next rules */
    uint32_t pid_ns;         /* the inode of the tracer's PID namespace, or 0 */
};

static inline const void *rules_at(const struct rules *rules, uint32_t offset)
{
    return (const char *)rules + offset;
}

static inline bool rule_matches(const struct rules *rules, const struct rule *rule,
                                const char *name, const char *model_uri, unsigned level)
{
    const uint32_t *exclusions = rules_at(rules, rule->exclusions.offset);

    if (level < rule->most_severe || level > rule->least_severe ||
        !pattern_names_event(rules_at(rules, rule->pattern), name, model_uri))
        return false;
    for (uint32_t i = 0; i < rule->exclusions.count; i++) {
        if (pattern_names_event(rules_at(rules, exclusions[i]), name, model_uri))
            return false;
    }
    return true;
}
