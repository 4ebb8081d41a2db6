#include "ctf/compressed/layout.h"

#include "shared/ring/layout.h"

#define UNKNOWN_LAYOUT UINT32_MAX

void layout_table_reset(struct layout_table *table, struct layout_source source)
{
    table->source = source;
    table->by_id.count = table->stretches.count = 0;
}

void layout_table_free(struct layout_table *table)
{
    VECTOR_FREE(&table->by_id);
    VECTOR_FREE(&table->stretches);
}

static void ask_source(struct layout_table *table, uint32_t id, struct known_layout *known)
{
    const size_t first = table->stretches.count;

    (void)VECTOR_ADD(&table->stretches);
    if (!table->source.describe(table->source.context, id, &table->stretches)) {
        table->stretches.count = first;
        known->first_stretch = UNKNOWN_LAYOUT;
        return;
    }

    const struct record_stretch *stretch = &table->stretches.items[first];
    known->first_stretch = first + 1;
    if (stretch->end == STRETCH_ENDS_RECORD && stretch->fixed_size <= SHORT_PAYLOAD)
        known->short_size = RECORD_COMPACT_HEADER + stretch->fixed_size;
}

static const struct record_stretch *find_layout(struct layout_table *table, uint32_t id)
{
    if (id >= RECORD_WAITED_ID || !table->source.describe)
        return NULL;
    while (table->by_id.count <= id)
        (void)VECTOR_ADD(&table->by_id);

    struct known_layout *known = &table->by_id.items[id];
    if (!known->first_stretch)
        ask_source(table, id, known);
    return known->first_stretch == UNKNOWN_LAYOUT
               ? NULL
               : &table->stretches.items[known->first_stretch - 1];
}

static uint64_t length_before(const uint8_t *end, uint8_t size)
{
    uint64_t length = 0;

    memcpy((char *)&length + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof length - size : 0),
           end - size, size);
    return length;
}

/* Gives where the record ends, or 0. */
static size_t pass_stretches(const struct record_stretch *stretch, const uint8_t *bytes, size_t at,
                             size_t size)
{
    for (; stretch->fixed_size <= size - at; stretch++) {
        at += stretch->fixed_size;
        if (stretch->end == STRETCH_ENDS_RECORD)
            return at;

        const uint64_t count = stretch->end == STRETCH_THEN_STRING
                                   ? strnlen((const char *)bytes + at, size - at) + 1
                                   : length_before(bytes + at, stretch->length_size);
        const uint64_t taken = count * (stretch->element_size ?: 1);
        if (count > size - at || taken > size - at)
            break;
        at += taken;
    }
    return 0;
}

struct record_size layout_measure(struct layout_table *table, const uint8_t *bytes, size_t size)
{
    uint16_t tag;
    uint32_t id;

    if (size < RECORD_COMPACT_HEADER)
        return (struct record_size){0};
    memcpy(&tag, bytes, sizeof tag);
    memcpy(&id, bytes + sizeof tag, sizeof id);

    const size_t header = tag < RECORD_WAITED_ID    ? RECORD_COMPACT_HEADER
                          : tag == RECORD_WAITED_ID ? RECORD_WAITED_HEADER
                                                    : RECORD_EXTENDED_HEADER;
    const struct record_stretch *layout = find_layout(table, tag < RECORD_WAITED_ID ? tag : id);
    if (!layout || size < header)
        return (struct record_size){0};
    return (struct record_size){pass_stretches(layout, bytes, header, size),
                                header + layout->fixed_size};
}
