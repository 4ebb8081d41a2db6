#include "probe/open_spans.h"

#include "base/hash.h"
#include "probe/span_filter.h"
#include "probe/thread.h"

enum {
    PLACE_COUNT = 1 << 16,
    /* A span is in one of so many places after that of its hash. If all are taken, the oldest goes.
     */
    PLACES_TRIED = 16,
    /* Values of `identity` that stand for no span. Whoever stores CHANGING owns the place. */
    NO_SPAN = 0,
    CHANGING = 1,
};

struct span_place {
    uint64_t identity;
    struct open_span_note note;
    uint32_t open_count; /* of the spans with this identity */
    bool is_ambiguous;   /* that has been more than one since it was last none */
};

/* A process that times nothing has no pages for this. */
static struct span_place all_places[PLACE_COUNT + PLACES_TRIED];

static uint64_t identity_of(uint64_t name, const struct emitted_event *event, bool *is_unique)
{
    uint64_t own = event->note.kind == NOTE_IDENTITY ? event->note.values[0] : event->scope;

    own = own ?: span_ids_hash(event);
    *is_unique = own;
    return hash_pair(name, own ?: (uintptr_t)&this_thread) | UINT64_C(1) << 63;
}

static struct span_place *take_place(uint64_t identity, uint64_t holding)
{
    struct span_place *first = &all_places[identity % PLACE_COUNT];

    for (struct span_place *place = first; place < first + PLACES_TRIED; place++) {
        if (LOAD(&place->identity, RELAXED) == holding &&
            CAS(&place->identity, &(uint64_t){holding}, CHANGING, ACQUIRE, RELAXED))
            return place;
    }
    return NULL;
}

/* Most likely that of a span that will never end. */
static struct span_place *take_oldest(uint64_t identity)
{
    struct span_place *first = &all_places[identity % PLACE_COUNT], *oldest = first;

    for (struct span_place *place = first; place < first + PLACES_TRIED; place++) {
        if (LOAD(&place->note.begin, RELAXED) < LOAD(&oldest->note.begin, RELAXED))
            oldest = place;
    }

    uint64_t holding = LOAD(&oldest->identity, RELAXED);
    return holding != CHANGING && CAS(&oldest->identity, &holding, CHANGING, ACQUIRE, RELAXED)
               ? oldest
               : NULL;
}

void open_spans_begin(uint64_t name, const struct emitted_event *event, struct open_span_note note)
{
    bool is_unique;
    const uint64_t identity = identity_of(name, event, &is_unique);
    struct span_place *place = take_place(identity, identity);
    /* An earlier span with the same variable or the same id was given up. */
    const uint32_t others = place && !is_unique ? place->open_count : 0;

    if (!(place = place ?: take_place(identity, NO_SPAN) ?: take_oldest(identity)))
        return;
    STORE(&place->note.begin, note.begin, RELAXED);
    place->note.key = note.key;
    place->open_count = others + 1;
    place->is_ambiguous = others;
    STORE(&place->identity, identity, RELEASE);
}

bool open_spans_end(uint64_t name, const struct emitted_event *event, struct open_span_note *note)
{
    bool is_unique;
    const uint64_t identity = identity_of(name, event, &is_unique);
    struct span_place *place = take_place(identity, identity);

    if (!place)
        return false;

    const bool is_known = !place->is_ambiguous;
    *note = place->note;
    STORE(&place->identity, --place->open_count ? identity : NO_SPAN, RELEASE);
    return is_known;
}
