/*
 * An open span is linked into one chain for each thing by which its end may look for it: its
 * identity, its thread, its process, or the value of one of its fields. An end walks the shortest
 * chain that must hold its beginning, so its cost does not grow with the number of open spans.
 */
#include "analysis/spans/pairing.h"

#include "base/alloc.h"
#include "base/hash.h"

/* The links of a span in two halves. One for each field follows. */
enum {
    THREAD_LINK,
    PROCESS_LINK,
    FIELD_LINKS,
};

enum chain_kind {
    BY_THREAD = 1,
    BY_PROCESS,
    BY_IDENTITY,
};

enum seen_before {
    SEEN_FIELDS_AGREE = 1,
    SEEN_FIELDS_DIFFER = 2, /* as a size that was asked for, and the size that was read */
    SEEN_OVERLAPS = 4,
    /* The bits from here on count the ends that fitted nothing while beginnings were lacking. */
    SEEN_UNMATCHED_END = 8,
    UNMATCHED_ENDS_THAT_CONVINCE = 8,
};

uint64_t span_name_hash(const char *event)
{
    return hash_bytes(event, span_name_length(event));
}

struct span_field span_field_named(enum span_kind kind, const char *name)
{
    struct span_field field = {.name = hash_bytes(name, strlen(name))};

    if (kind == SPAN_HALVES ? span_field_is_id(name) : kind == SPAN_ASYNC && !strcmp(name, "id"))
        field.use = SPAN_USE_ID;
    else if (kind == SPAN_SCOPE && strcmp(name, SPAN_FIELD_SCOPE) == 0)
        field.use = SPAN_USE_SCOPE;
    else if (kind == SPAN_SCOPE && strcmp(name, SPAN_FIELD_THREAD) == 0)
        field.use = SPAN_USE_THREAD;
    else if (kind == SPAN_SCOPE && strcmp(name, SPAN_FIELD_SKIPPED) == 0)
        field.use = SPAN_USE_SKIPPED;
    return field;
}

/* `what` is an enum chain_kind, or a field's name. */
static inline uint64_t chain_key(const struct span_half *half, uint64_t what, uint64_t value)
{
    const uint64_t kind = (half->name + half->role.kind) * UINT64_C(0xff51afd7ed558ccd) + what;
    const uint64_t place = (kind ^ kind >> 32 ^ half->process) * UINT64_C(0x9e3779b97f4a7c15);

    return (place ^ place >> 29) * UINT64_C(0xc4ceb9fe1a85ec53) + value;
}

static struct span_link *latest_in(const struct span_pairing *pairing, uint64_t chain)
{
    return map_get_pointer(&pairing->chains, chain);
}

static inline void add_link(struct span_pairing *pairing, struct span_opening *opening,
                            uint64_t chain)
{
    struct span_link *link = &opening->links[opening->link_count++];
    struct span_link *latest = latest_in(pairing, chain);

    *link = (struct span_link){link, link, opening, chain, .length = 1};
    if (latest) {
        link->length += latest->length;
        link->earlier = latest;
        link->later = latest->later;
        link->later->earlier = latest->later = link;
    }
    map_set_pointer(&pairing->chains, chain, link);
}

static inline void remove_link(struct span_pairing *pairing, struct span_link *link)
{
    if (link->earlier == link) {
        map_remove(&pairing->chains, link->chain);
        return;
    }

    struct span_link *latest = latest_in(pairing, link->chain);
    link->earlier->later = link->later;
    link->later->earlier = link->earlier;
    latest->length--;
    if (latest == link) {
        link->earlier->length = link->length;
        map_set_pointer(&pairing->chains, link->chain, link->earlier);
    }
}

static const struct span_field *field_for(const struct span_half *half, enum span_field_use use)
{
    for (size_t i = 0; i < half->field_count; i++) {
        if (half->fields[i].use == use)
            return &half->fields[i];
    }
    return NULL;
}

static const struct span_field *identity_of(const struct span_half *half)
{
    if (half->role.kind == SPAN_HALVES)
        return NULL;
    return field_for(half, half->role.kind == SPAN_ASYNC ? SPAN_USE_ID : SPAN_USE_SCOPE);
}

static void learn(struct span_pairing *pairing, const struct span_half *half, enum seen_before seen)
{
    map_set(&pairing->history, half->name, map_get(&pairing->history, half->name) | seen);
}

void span_pairing_begin(struct span_pairing *pairing, const struct span_half *half,
                        struct span_opening *opening)
{
    const struct span_field *identity = identity_of(half);
    const bool is_halves = half->role.kind == SPAN_HALVES;

    opening->has_identity = identity;
    opening->takes_place = half->role.kind == SPAN_SCOPE && identity && identity->value & 1;
    opening->is_inside_namesake = opening->is_ambiguous = opening->is_abandoned = false;
    opening->thread = half->thread;
    opening->link_count = 0;
    opening->links = is_halves
                         ? reallocate(NULL, FIELD_LINKS + half->field_count, sizeof *opening->links)
                         : &opening->only_link;
    if (!pairing->count++)
        TAILQ_INIT(&pairing->open);
    TAILQ_INSERT_TAIL(&pairing->open, opening, by_age);
    if (identity) {
        add_link(pairing, opening, chain_key(half, BY_IDENTITY, identity->value));
        return;
    }
    add_link(pairing, opening, chain_key(half, BY_THREAD, half->thread));
    opening->is_inside_namesake = opening->links[THREAD_LINK].length > 1;
    if (!is_halves)
        return;
    if (opening->is_inside_namesake)
        learn(pairing, half, SEEN_OVERLAPS);
    add_link(pairing, opening, chain_key(half, BY_PROCESS, 0));
    for (size_t i = 0; i < half->field_count; i++) {
        add_link(pairing, opening, chain_key(half, half->fields[i].name, half->fields[i].value));
        opening->links[FIELD_LINKS + i].field = half->fields[i];
    }
}

static void abandon(struct span_pairing *pairing, struct span_opening *opening)
{
    while (opening->link_count)
        remove_link(pairing, &opening->links[--opening->link_count]);
    opening->is_abandoned = true;
    TAILQ_REMOVE(&pairing->open, opening, by_age);
    TAILQ_INSERT_HEAD(&pairing->open, opening, by_age);
}

/* A scope has no identity only if the probe saw that it nests among its namesakes. */
static struct span_opening *find_scope(struct span_pairing *pairing, const struct span_half *end)
{
    const struct span_field *thread = field_for(end, SPAN_USE_THREAD);
    const struct span_field *skipped = field_for(end, SPAN_USE_SKIPPED);
    struct span_link *const latest =
        latest_in(pairing, chain_key(end, BY_THREAD, thread ? thread->value : end->thread));
    struct span_link *link = latest;
    size_t inner_count = 0;

    if (link && thread && thread->value != end->thread) {
        link->earlier->ended_elsewhere += link->ended_elsewhere + 1;
        return link->opening;
    }
    for (uint64_t left = skipped ? skipped->value : 0; link && left > link->ended_elsewhere;
         link = link->earlier) {
        left -= link->ended_elsewhere + 1;
        if (++inner_count == latest->length)
            return NULL;
    }
    while (inner_count--)
        abandon(pairing, latest_in(pairing, link->chain)->opening);
    return link ? link->opening : NULL;
}

struct comparison {
    unsigned shared, equal;
};

/* Of the ids that both halves have, or if they have none, of all fields that both have. */
static struct comparison compare(const struct span_opening *opening, const struct span_half *end,
                                 bool *by_ids)
{
    struct comparison all = {0}, ids = {0};

    for (size_t at = FIELD_LINKS; at < opening->link_count; at++) {
        const struct span_field *field = &opening->links[at].field;
        struct comparison *tally = field->use == SPAN_USE_ID ? &ids : &all;

        for (size_t i = 0; i < end->field_count; i++) {
            tally->shared += end->fields[i].name == field->name;
            tally->equal +=
                end->fields[i].name == field->name && end->fields[i].value == field->value;
        }
    }
    *by_ids = ids.shared;
    return ids.shared ? ids : all;
}

/* What an end asks of a beginning, from the strictest to the loosest. */
enum pairing_fit {
    FIT_ALL_FIELDS,
    FIT_SOME_FIELDS,
    FIT_NO_SHARED_FIELD,
    FIT_NO_ID,
};

static bool fits(const struct span_opening *opening, const struct span_half *end,
                 enum pairing_fit fit)
{
    bool by_ids;
    const struct comparison fields = compare(opening, end, &by_ids);

    if (fit == FIT_ALL_FIELDS)
        return fields.shared && fields.equal == fields.shared;
    if (fit == FIT_SOME_FIELDS)
        return fields.equal && !by_ids;
    return fit == FIT_NO_ID ? !by_ids : !fields.shared;
}

/* Marks every span of the chain that fits as ambiguous, if there is more than one. */
static struct span_opening *choose(const struct span_pairing *pairing,
                                   const struct span_link *latest, const struct span_half *end,
                                   enum pairing_fit fit, bool on_any_thread)
{
    struct span_opening *chosen = NULL;
    const struct span_link *link = latest;
    bool has_rival = false;

    for (size_t left = latest ? latest->length : 0; left; left--, link = link->earlier) {
        struct span_opening *opening = link->opening;

        if ((!on_any_thread && opening->thread != end->thread) || !fits(opening, end, fit))
            continue;
        if (!chosen) {
            chosen = opening;
            continue;
        }
        chosen->is_ambiguous = has_rival = true;
        /* The earlier ones were marked together with it. */
        if (opening->is_ambiguous)
            break;
        opening->is_ambiguous = true;
    }
    if (!has_rival || !pairing->takes_earliest)
        return chosen;
    for (link = latest->later;; link = link->later) {
        if ((on_any_thread || link->opening->thread == end->thread) &&
            fits(link->opening, end, fit))
            return link->opening;
    }
}

/* The shortest chain of spans that have one of the end's values, by its ids if any fits. */
static const struct span_link *likeliest_chain(const struct span_pairing *pairing,
                                               const struct span_half *end)
{
    const struct span_link *best = NULL;

    for (size_t i = 0; i < end->field_count; i++) {
        const struct span_link *link =
            latest_in(pairing, chain_key(end, end->fields[i].name, end->fields[i].value));

        if (link && (!best || link->field.use > best->field.use ||
                     (link->field.use == best->field.use && link->length < best->length)))
            best = link;
    }
    return best;
}

/*
 * For an end whose fields all differ from those of its thread's open spans. Either they are no
 * identity, or its span began unseen. Where both may be, a few spans are given up to find out: if
 * the values of one of those come with a later end, they are an identity.
 */
static struct span_opening *find_despite_fields(struct span_pairing *pairing,
                                                const struct span_link *on_thread,
                                                const struct span_half *end)
{
    const uint64_t history = map_get(&pairing->history, end->name);
    const bool is_known = history & SEEN_FIELDS_DIFFER;

    if (!is_known && history & SEEN_OVERLAPS &&
        (pairing->lacks_beginnings || history & SEEN_FIELDS_AGREE))
        return NULL;
    if (is_known || !pairing->lacks_beginnings ||
        history / SEEN_UNMATCHED_END == UNMATCHED_ENDS_THAT_CONVINCE) {
        learn(pairing, end, SEEN_FIELDS_DIFFER);
        return choose(pairing, on_thread, end, FIT_NO_ID, false);
    }
    for (size_t i = 0; i < end->field_count; i++) {
        if (map_get(&pairing->history, chain_key(end, end->fields[i].name, end->fields[i].value))) {
            learn(pairing, end, SEEN_FIELDS_AGREE | SEEN_OVERLAPS);
            return NULL;
        }
    }
    for (size_t at = FIELD_LINKS; at < on_thread->opening->link_count; at++)
        map_set(&pairing->history, on_thread->opening->links[at].chain, true);
    map_set(&pairing->history, end->name, history + SEEN_UNMATCHED_END);
    abandon(pairing, on_thread->opening);
    return NULL;
}

static struct span_opening *find_halves(struct span_pairing *pairing, const struct span_half *end)
{
    const struct span_link *on_thread = latest_in(pairing, chain_key(end, BY_THREAD, end->thread));

    /* The usual case, to which the search below would come far more slowly. */
    if (!end->field_count && on_thread && on_thread->length == 1)
        return on_thread->opening;

    const struct span_link *by_value = likeliest_chain(pairing, end);
    const struct span_link *shorter =
        by_value && on_thread && on_thread->length < by_value->length ? on_thread : by_value;
    struct span_opening *opening = choose(pairing, shorter, end, FIT_ALL_FIELDS, false);
    bool by_ids = true;

    if (on_thread)
        compare(on_thread->opening, end, &by_ids);
    /* Another thread's span may have the same size or status by chance, but not the same id. */
    if (!opening && (by_ids || !(map_get(&pairing->history, end->name) & SEEN_FIELDS_DIFFER)))
        opening = choose(pairing, by_value, end, FIT_ALL_FIELDS, true);
    if (opening) {
        learn(pairing, end, SEEN_FIELDS_AGREE);
        return opening;
    }
    if (on_thread && by_ids)
        return NULL;
    if (on_thread)
        return choose(pairing, by_value, end, FIT_SOME_FIELDS, false)
                   ?: choose(pairing, on_thread, end, FIT_NO_SHARED_FIELD, false)
                   ?: find_despite_fields(pairing, on_thread, end);

    /* With nothing open on its own thread, the span has moved, unless it began unseen. */
    if (pairing->lacks_beginnings)
        return NULL;
    return choose(pairing, by_value, end, FIT_SOME_FIELDS, true)
               ?: choose(pairing, latest_in(pairing, chain_key(end, BY_PROCESS, 0)), end,
                         FIT_NO_SHARED_FIELD, true);
}

struct span_opening *span_pairing_end(struct span_pairing *pairing, const struct span_half *half)
{
    const struct span_field *identity = identity_of(half);
    struct span_opening *opening;

    if (identity) {
        /* An earlier span with the same identity was abandoned. */
        const struct span_link *link =
            latest_in(pairing, chain_key(half, BY_IDENTITY, identity->value));

        opening = link ? link->opening : NULL;
    } else {
        opening =
            half->role.kind == SPAN_HALVES ? find_halves(pairing, half) : find_scope(pairing, half);
    }
    if (opening)
        span_pairing_remove(pairing, opening);
    else
        pairing->lacks_beginnings = true;
    return opening;
}

void span_pairing_remove(struct span_pairing *pairing, struct span_opening *opening)
{
    for (size_t i = 0; i < opening->link_count; i++)
        remove_link(pairing, &opening->links[i]);
    if (opening->links != &opening->only_link)
        free(opening->links);
    TAILQ_REMOVE(&pairing->open, opening, by_age);
    pairing->count--;
}

struct span_opening *span_pairing_oldest(const struct span_pairing *pairing)
{
    return pairing->count ? TAILQ_FIRST(&pairing->open) : NULL;
}

void span_pairing_free(struct span_pairing *pairing)
{
    map_free(&pairing->chains);
    map_free(&pairing->history);
}
