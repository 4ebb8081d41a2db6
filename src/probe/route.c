/* Lays out an event's record, and picks the body that stores that layout. */
#include "probe/route.h"

#include "shared/context/runtime.h"
#include "shared/ring/arch.h"

#include <string.h>

enum {
    /* The most that a body copies before it looks at the room again. */
    VECTOR_REACH = 32,
};

/* sequences/layouts.h makes these. The first takes any layout, and the last has no name. */
struct sequence_body {
    int32_t distance; /* of its code, from here */
    char name[28];
};

#if ARCH_HAS_SEQUENCES
extern const struct sequence_body sequence_bodies[] __attribute__((visibility("hidden")));
#else
static const struct sequence_body sequence_bodies[1];
#endif

static enum route_contexts classify_contexts(const struct event_route *route, bool is_cached)
{
    if (!route->context_size)
        return ROUTE_NO_CONTEXTS;
    if (is_cached && route->context_offset == offsetof(struct context_cache, vpid) &&
        route->context_size == 2 * sizeof(int32_t))
        return ROUTE_BOTH_IDS;
    if (is_cached && route->context_offset == offsetof(struct context_cache, vtid) &&
        route->context_size == sizeof(int32_t))
        return ROUTE_THREAD_ID;
    return ROUTE_OTHER_CONTEXTS;
}

static const void *body_named(const char *name)
{
    const struct sequence_body *body = sequence_bodies;

    while (*body->name && strcmp(body->name, name) != 0)
        body++;
    body = *body->name ? body : sequence_bodies;
    return (const char *)body + body->distance;
}

bool route_aim(struct event_route *route, const struct ring_map *map, uint32_t id,
               const struct sillage_description *description, bool is_cached)
{
    static const char prefixes[][8] = {"none_", "ids_", "thread_", "other_"};
    char name[sizeof *prefixes + ROUTE_MOST_VALUES];
    uint32_t size = RECORD_COMPACT_HEADER + route->context_size;
    uint32_t overrun = RECORD_SLACK + VECTOR_REACH;

    if (!ARCH_HAS_SEQUENCES || description->field_count > ROUTE_MOST_VALUES ||
        id >= RECORD_WAITED_ID)
        return false;
    route->contexts = classify_contexts(route, is_cached);

    char *letter = stpcpy(name, prefixes[route->contexts]);
    for (unsigned index = 0; index < description->field_count; index++) {
        const struct sillage_field *field = &description->fields[index];
        const bool is_kept = !(field->flags & SILLAGE_FIELD_FILTER_ONLY);
        const bool is_string = is_kept && field->type == SILLAGE_TYPE_STRING;
        const bool is_last = index + 1 == description->field_count;
        const unsigned own_size = is_string ? 1 : is_kept ? field->size : 0;

        if (field->shape != SILLAGE_SHAPE_SINGLE)
            return false;
        /* Every number is stored as a whole word, so the last one's size changes no code. */
        *letter++ = (char)(is_string ? 's' : is_last ? '8' : '0' + own_size);
        route->places[index] = (int16_t)(is_string ? -size : size);
        size += own_size;
        overrun += is_string ? VECTOR_REACH : 0;
    }
    *letter = '\0';
    if (size + overrun + map->geometry.block_margin > map->geometry.block_size)
        return false;

    route->places[description->field_count] = -1;
    route->body = body_named(name);
    route->id = id;
    route->head_increment = size + (UINT64_C(1) << RING_COUNT_SHIFT);
    route->cpu_count = map->geometry.cpu_count;
    route->block_mask = map->geometry.block_size - 1;
    route->last_offset = map->geometry.block_size - map->geometry.block_margin - size - overrun;
    route->rings = map->set->rings;
    route->ring_size = map->ring_size;
    route->data = map->data;
    route->ring_mask = map->ring_mask;
    return true;
}
