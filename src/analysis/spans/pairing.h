/*
 * Finds the beginning that belongs to a span's end. Reports, exports, selection and triggers all
 * use this, so they agree. docs/instrumenting.md states the rules for users.
 *
 *     struct mine { struct span_opening opening; ... };
 *
 *     if (half.role.begins)
 *         span_pairing_begin(&pairing, &half, &NEW(struct mine)->opening);
 *     else
 *         mine = (struct mine *)span_pairing_end(&pairing, &half);
 *
 * Give it each process's halves in order of time. A zeroed pairing is empty.
 */
#pragma once

#include "base/map.h"
#include "shared/span_role.h"

#include <sys/queue.h>

enum span_field_use {
    SPAN_USE_PLAIN,
    SPAN_USE_ID,
    SPAN_USE_SCOPE,
    SPAN_USE_THREAD,
    SPAN_USE_SKIPPED,
};

/* An integer, or a text whose hash stands for it. */
struct span_field {
    uint64_t name; /* a hash */
    uint64_t value;
    enum span_field_use use;
};

struct span_half {
    struct span_role role;
    uint64_t name;    /* from span_name_hash() */
    uint64_t process; /* any number that tells processes apart */
    uint32_t thread;  /* its id as that process knows it */
    size_t field_count;
    const struct span_field *fields;
};

/* Private to pairing.c. The links of a chain form a ring, and the map points at the latest. */
struct span_link {
    struct span_link *earlier, *later;
    struct span_opening *opening;
    uint64_t chain;
    size_t length; /* of the chain, in its latest link */
    struct span_field field;
    /* Scopes just inside this one that ended on another thread, which their own still counts. */
    uint64_t ended_elsewhere;
};

/* A span that is open. The caller embeds this, and frees it once the pairing has given it back. */
struct span_opening {
    /* It has a number of its own, so a namesake that is open beside it is not its caller. */
    bool has_identity;
    /* It is a scope at the address of an open namesake, which a jump has most likely left. */
    bool takes_place;
    /* It has no identity, and began while a namesake was open on its thread. */
    bool is_inside_namesake;
    /* Once it has ended: that end may have been another span's, so its duration is not known. */
    bool is_ambiguous;
    /* It will have no end, as after a jump. It then counts as the oldest, to be removed. */
    bool is_abandoned;

    TAILQ_ENTRY(span_opening) by_age;
    uint32_t thread;
    size_t link_count;
    struct span_link *links, only_link;
};

struct span_pairing {
    /*
     * Of the beginnings that an end could equally belong to, it takes the earliest and not the
     * latest. The longest duration is then as short as the events allow.
     */
    bool takes_earliest;
    /* Some spans began unseen, so an end that fits no open span may well be one of theirs. */
    bool lacks_beginnings;

    size_t count;
    TAILQ_HEAD(, span_opening) open;
    struct map chains;  /* from what spans have in common to the latest of them */
    struct map history; /* from a name to what its earlier pairs have shown */
};

/* Of either half's event name. */
uint64_t span_name_hash(const char *event);
/* With a value of 0. */
struct span_field span_field_named(enum span_kind kind, const char *name);

void span_pairing_begin(struct span_pairing *pairing, const struct span_half *half,
                        struct span_opening *opening);
/* Gives back the span that ends, or NULL if its beginning is not known. */
struct span_opening *span_pairing_end(struct span_pairing *pairing, const struct span_half *half);
/* Gives up on a span's end. */
void span_pairing_remove(struct span_pairing *pairing, struct span_opening *opening);
/* NULL if none is open. */
struct span_opening *span_pairing_oldest(const struct span_pairing *pairing);
/* Remove the open spans first. */
void span_pairing_free(struct span_pairing *pairing);
