/* Turns columns back into records. */
#include "ctf/compressed/columns.h"

#include "shared/ring/layout.h"

#include <endian.h>

struct column_reader {
    const uint8_t *at, *end;
};

/* Of a record that has been written. */
struct joined_record {
    uint32_t offset, size;
};

struct column_joiner {
    struct column_reader shapes, bodies;
    bool is_big_endian;
    uint8_t *plain;
    size_t plain_size;
    struct joined_record models[BODY_MODELS];
    struct joined_record *news;
    size_t new_count;
};

static inline bool take_number(struct column_reader *column, uint32_t *number)
{
    *number = 0;
    for (unsigned shift = 0; column->at < column->end && shift < 7 * MOST_NUMBER_BYTES;
         shift += 7) {
        const uint8_t byte = *column->at++;

        *number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool find_columns(struct column_reader all, struct column_reader *columns)
{
    uint32_t sizes[RECORD_COLUMN_COUNT - 1];

    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        if (!take_number(&all, &sizes[index]))
            return false;
    }
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        if (sizes[index] > (size_t)(all.end - all.at))
            return false;
        columns[index] = (struct column_reader){all.at, all.at + sizes[index]};
        all.at += sizes[index];
    }
    columns[COLUMN_BODIES] = all;
    return true;
}

/* Writes all of it but its stamp, and gives its size, or 0. */
static size_t put_new(struct column_joiner *joiner, size_t offset)
{
    uint32_t tag, size, differences;

    if (!take_number(&joiner->shapes, &tag) || !take_number(&joiner->shapes, &size) ||
        !take_number(&joiner->shapes, &differences) || tag > UINT16_MAX || differences > size ||
        size > (size_t)(joiner->bodies.end - joiner->bodies.at) ||
        RECORD_COMPACT_HEADER + size > joiner->plain_size - offset)
        return 0;

    struct joined_record *model = &joiner->models[tag % BODY_MODELS];
    uint8_t *body = joiner->plain + offset + RECORD_COMPACT_HEADER;
    const uint8_t *other = joiner->plain + model->offset + RECORD_COMPACT_HEADER;
    const uint16_t stored_tag = joiner->is_big_endian ? htobe16(tag) : htole16(tag);

    if (differences && RECORD_COMPACT_HEADER + differences > model->size)
        return 0;
    memcpy(joiner->plain + offset, &stored_tag, sizeof stored_tag);
    memcpy(body, joiner->bodies.at, size);
    joiner->bodies.at += size;
    for (size_t at = 0; at < differences; at++)
        body[at] ^= other[at];
    *model = (struct joined_record){offset, RECORD_COMPACT_HEADER + size};
    joiner->news[joiner->new_count++] = *model;
    return model->size;
}

static inline size_t put_twin(const struct column_joiner *joiner, uint32_t pick, size_t offset)
{
    if (pick > joiner->new_count)
        return 0;

    const struct joined_record twin = joiner->news[pick - 1];
    uint8_t words[JOIN_SLACK];

    if (twin.size > joiner->plain_size - offset)
        return 0;
    if (twin.size <= sizeof words)
        memcpy(joiner->plain + offset, memcpy(words, joiner->plain + twin.offset, sizeof words),
               sizeof words);
    else
        memcpy(joiner->plain + offset, joiner->plain + twin.offset, twin.size);
    return twin.size;
}

bool columns_join(const uint8_t *columns, size_t size, bool is_big_endian, uint8_t *plain,
                  size_t plain_size)
{
    struct column_reader found[RECORD_COLUMN_COUNT];

    if (!find_columns((struct column_reader){columns, columns + size}, found))
        return false;

    const struct column_reader steps = found[COLUMN_STEPS];
    struct column_reader picks = found[COLUMN_PICKS], long_steps = found[COLUMN_LONG_STEPS];
    AUTO_FREE struct joined_record *news = reallocate(NULL, steps.end - steps.at + 1, sizeof *news);
    struct column_joiner joiner = {found[COLUMN_SHAPES], found[COLUMN_BODIES], is_big_endian, plain,
                                   plain_size,           .news = news};
    uint32_t stamp = 0;
    size_t offset = 0;

    for (const uint8_t *step = steps.at; step < steps.end; step++) {
        uint32_t pick, high_bits = 0;

        if (!take_number(&picks, &pick) || (*step >= 0x80 && !take_number(&long_steps, &high_bits)))
            return false;

        const size_t taken = pick ? put_twin(&joiner, pick, offset) : put_new(&joiner, offset);
        if (!taken)
            return false;
        stamp += high_bits << 7 | (*step & 0x7f);
        memcpy(plain + offset + sizeof(uint16_t),
               &(uint32_t){is_big_endian ? htobe32(stamp) : htole32(stamp)}, sizeof stamp);
        offset += taken;
    }
    return offset == plain_size;
}
