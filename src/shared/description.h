/* The flat form of an event's description, in which catalogs keep it. */
#pragma once

#include <sillage/event.h>
#include <stdbool.h>

#define DESCRIPTION_MAX_SIZE (1 << 20)

/*
 * After the head come the name and the model URI (empty for none). Then, for each field, a
 * flat_field, its name and its enumerators: two 64-bit values and a label. Strings end with a NUL.
 */
struct flat_description {
    uint64_t hash; /* of everything after it, and the description's identity */
    uint32_t size; /* with this head */
    uint16_t level;
    uint8_t field_count;
    uint8_t context_count; /* how many of its channel's contexts each record has */
};

struct flat_field {
    uint8_t type, size, shape, length_size;
    uint32_t flags;
    uint32_t count;
};

static inline uint32_t field_enumerator_count(const struct sillage_field *field)
{
    const bool integer = field->type == SILLAGE_TYPE_UNSIGNED || field->type == SILLAGE_TYPE_SIGNED;

    return integer && field->shape == SILLAGE_SHAPE_SINGLE ? field->count : 0;
}

/* Whether it keeps the rules and limits of <sillage/event.h>. The rest need it to. */
bool description_is_valid(const struct sillage_description *description);

/* Gives the head. Writes the whole flat form too, unless `out` is NULL. */
struct flat_description description_flatten(const struct sillage_description *description,
                                            unsigned context_count, char *out);

/* NULL for one that was made by hand, or by the headers of release 1.0. */
static inline const struct sillage_long_description *
description_as_long(const struct sillage_description *description)
{
    return description->size >= sizeof(struct sillage_long_description) ? (const void *)description
                                                                        : NULL;
}
