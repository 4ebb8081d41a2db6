#include "probe/span_filter.h"

#include "base/hash.h"
#include "probe/thread.h"
#include "shared/span_role.h"

enum {
    MOST_KEPT = 4096,
    MOST_COMPARED_FIELDS = 8,
    /* Values of `key` that stand for no span. */
    FREE = 0,
    CHANGING = 1,
};

/* The fields by which an end may be matched. The ids come first. */
struct span_fields {
    uint16_t count, id_count;
    uint32_t names[MOST_COMPARED_FIELDS];
    uint64_t values[MOST_COMPARED_FIELDS];
};

struct kept_span {
    const struct probe_thread *thread;
    uint64_t number;          /* later spans have greater ones */
    uint32_t rejected_before; /* the thread's open namesakes that were dropped, as it began */
    struct span_fields fields;
};

/* Whoever changes a key to CHANGING owns that place until it stores another value. */
static uint32_t keys[MOST_KEPT];
static struct kept_span kept[MOST_KEPT];
static uint32_t places_used;
static uint64_t latest_number;
/* Beginnings that found no place. So many ends that fit nothing are let through. */
static uint32_t unremembered;

static void add_fields(struct span_fields *fields, const struct emitted_event *event, bool ids)
{
    const union sillage_value *value = event->values;

    for (unsigned index = 0; index < event->description->field_count; index++) {
        const struct sillage_field *field = &event->description->fields[index];
        const union sillage_value *own = value;

        value += field->shape == SILLAGE_SHAPE_SEQUENCE ? 2 : 1;
        if (fields->count == MOST_COMPARED_FIELDS || span_field_is_id(field->name) != ids)
            continue;
        if (field->type == SILLAGE_TYPE_STRING)
            fields->values[fields->count] =
                own->string ? hash_bytes(own->string, strlen(own->string)) : 0;
        else if (field->shape == SILLAGE_SHAPE_SEQUENCE && field->flags & SILLAGE_FIELD_TEXT)
            fields->values[fields->count] =
                own[1].string ? hash_bytes(own[1].string, strnlen(own[1].string, own->u)) : 0;
        else if (field->shape == SILLAGE_SHAPE_SINGLE && field->type != SILLAGE_TYPE_FLOAT)
            fields->values[fields->count] = own->u;
        else
            continue;
        fields->names[fields->count++] = hash_bytes(field->name, strlen(field->name));
    }
}

static struct span_fields fields_of(const struct emitted_event *event)
{
    struct span_fields fields = {0};

    add_fields(&fields, event, true);
    fields.id_count = fields.count;
    add_fields(&fields, event, false);
    return fields;
}

uint64_t span_ids_hash(const struct emitted_event *event)
{
    struct span_fields fields = {0};
    uint64_t hash = 0;

    add_fields(&fields, event, true);
    for (unsigned i = 0; i < fields.count; i++)
        hash += hash_pair(fields.names[i], fields.values[i]) | 1;
    return hash;
}

static uint32_t key_in_use(uint32_t key)
{
    return key > CHANGING ? key : key + 2;
}

static uint32_t *rejections(uint32_t key)
{
    return &this_thread
                .rejected_spans[key % (sizeof this_thread.rejected_spans / sizeof(uint32_t))];
}

void span_filter_begin(uint32_t key, const struct emitted_event *event, bool is_kept)
{
    if (!is_kept) {
        ++*rejections(key);
        return;
    }
    for (uint32_t at = 0; at < MOST_KEPT; at++) {
        uint32_t used = LOAD(&places_used, RELAXED);

        if (LOAD(&keys[at], RELAXED) != FREE ||
            !CAS(&keys[at], &(uint32_t){FREE}, CHANGING, ACQUIRE, RELAXED))
            continue;
        while (used <= at && !CAS(&places_used, &used, at + 1, RELAXED, RELAXED)) {
        }
        kept[at] = (struct kept_span){&this_thread,
                                      __atomic_add_fetch(&latest_number, 1, __ATOMIC_RELAXED),
                                      *rejections(key), fields_of(event)};
        STORE(&keys[at], key_in_use(key), RELEASE);
        return;
    }
    __atomic_add_fetch(&unremembered, 1, __ATOMIC_RELAXED);
}

/* How well an end fits a beginning, from not at all to best. */
enum filter_fit {
    FIT_NONE,
    FIT_ORDER,
    FIT_FIELDS_ELSEWHERE,
    FIT_FIELDS,
};

static enum filter_fit fit_of(const struct kept_span *span, const struct span_fields *end,
                              uint32_t rejected)
{
    const struct span_fields *begin = &span->fields;
    const bool is_own = span->thread == &this_thread;
    unsigned shared = 0, equal = 0, shared_ids = 0;

    for (unsigned i = 0; i < begin->count && i < MOST_COMPARED_FIELDS; i++) {
        if (i == begin->id_count && shared)
            break;
        for (unsigned j = 0; j < end->count; j++) {
            shared += begin->names[i] == end->names[j];
            shared_ids += begin->names[i] == end->names[j] && i < begin->id_count;
            equal += begin->names[i] == end->names[j] && begin->values[i] == end->values[j];
        }
    }
    if (shared && equal == shared)
        return is_own ? FIT_FIELDS : shared_ids || !rejected ? FIT_FIELDS_ELSEWHERE : FIT_NONE;
    /* Fields that differ may be no identity at all, unless a dropped span could explain them. */
    return is_own && !shared_ids && rejected == (shared ? 0 : span->rejected_before) ? FIT_ORDER
                                                                                     : FIT_NONE;
}

static bool take_one(uint32_t *count)
{
    uint32_t seen = LOAD(count, RELAXED);

    while (seen && !CAS(count, &seen, seen - 1, RELAXED, RELAXED)) {
    }
    return seen;
}

enum span_fate span_filter_end(uint32_t key, const struct emitted_event *event)
{
    const struct span_fields fields = fields_of(event);
    const uint32_t used = LOAD(&places_used, RELAXED);
    enum filter_fit best_fit = FIT_NONE;
    uint32_t best = 0;

    /* Another thread may refill a place while it is read here, but with a span that won't fit. */
    for (uint32_t at = 0; at < used; at++) {
        const enum filter_fit fit = LOAD(&keys[at], ACQUIRE) == key_in_use(key)
                                        ? fit_of(&kept[at], &fields, *rejections(key))
                                        : FIT_NONE;

        if (fit > best_fit || (fit && fit == best_fit && kept[at].number > kept[best].number)) {
            best_fit = fit;
            best = at;
        }
    }
    if (best_fit) {
        CAS(&keys[best], &(uint32_t){key_in_use(key)}, FREE, RELEASE, RELAXED);
        return SPAN_KEPT;
    }
    if (*rejections(key)) {
        --*rejections(key);
        if (!LOAD(&unremembered, RELAXED))
            return SPAN_DROPPED;
    }
    return take_one(&unremembered) ? SPAN_KEPT : SPAN_UNKNOWN;
}
