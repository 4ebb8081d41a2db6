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
    struct column_reader shapes, payloads;
    bool is_big_endian;
    uint8_t *plain;
    size_t plain_size;
    struct joined_record models[PAYLOAD_MODELS];
    struct joined_record *news;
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
    columns[COLUMN_PAYLOADS] = all;
    return true;
}

/* Writes all of it but its stamp, and gives its size, or 0. */
static __attribute__((noinline)) size_t put_new(struct column_joiner *joiner, size_t offset)
{
    uint32_t tag, size, differences;

    if (!take_number(&joiner->shapes, &tag) || !take_number(&joiner->shapes, &size) ||
        !take_number(&joiner->shapes, &differences) || tag > UINT16_MAX || differences > size ||
        size > (size_t)(joiner->payloads.end - joiner->payloads.at) ||
        RECORD_COMPACT_HEADER + size > joiner->plain_size - offset)
        return 0;

    struct joined_record *model = &joiner->models[tag % PAYLOAD_MODELS];
    uint8_t *payload = joiner->plain + offset + RECORD_COMPACT_HEADER;
    const uint8_t *other = joiner->plain + model->offset + RECORD_COMPACT_HEADER;
    const uint16_t stored_tag = joiner->is_big_endian ? htobe16(tag) : htole16(tag);

    if (differences && RECORD_COMPACT_HEADER + differences > model->size)
        return 0;
    memcpy(joiner->plain + offset, &stored_tag, sizeof stored_tag);
    copy_against_model(payload, joiner->payloads.at, size, other, differences, false);
    joiner->payloads.at += size;
    *model = (struct joined_record){offset, RECORD_COMPACT_HEADER + size};
    return model->size;
}

/* take_number(), with no branch between one byte and two. */
static inline bool take_likely_small(struct column_reader *column, uint32_t *number)
{
    if (__builtin_expect(column->end - column->at < 2, 0))
        return take_number(column, number);

    const uint32_t low = column->at[0], is_long = low >> 7, high = column->at[1] & -is_long;
    if (__builtin_expect(high >= 0x80, 0))
        return take_number(column, number);
    *number = (low & 0x7f) | high << 7;
    column->at += 1 + is_long;
    return true;
}

static inline void copy_twin(uint8_t *plain, struct joined_record twin, size_t offset)
{
    uint8_t words[JOIN_SLACK];

    if (__builtin_expect(twin.size <= sizeof words, 1))
        memcpy(plain + offset, memcpy(words, plain + twin.offset, sizeof words), sizeof words);
    else
        memcpy(plain + offset, plain + twin.offset, twin.size);
}

/* Bytes that are stored could be any memory to the compiler, so the loop has its own copies. */
static inline __attribute__((always_inline)) bool
join_records(struct column_joiner *joiner, const struct column_reader *columns, bool is_big_endian)
{
    const struct column_reader steps = columns[COLUMN_STEPS];
    struct column_reader picks = columns[COLUMN_PICKS], long_steps = columns[COLUMN_LONG_STEPS];
    struct joined_record *const news = joiner->news;
    uint8_t *const plain = joiner->plain;
    const size_t plain_size = joiner->plain_size;
    size_t offset = 0, new_count = 0;
    uint32_t stamp = 0;

    for (const uint8_t *step = steps.at; step < steps.end; step++) {
        uint32_t pick, high_bits = 0, size;

        if (!take_likely_small(&picks, &pick) || pick > new_count ||
            (*step >= 0x80 && !take_number(&long_steps, &high_bits)))
            return false;
        stamp += high_bits << 7 | (*step & 0x7f);
        if (pick) {
            if ((size = news[pick - 1].size) > plain_size - offset)
                return false;
            copy_twin(plain, news[pick - 1], offset);
        } else {
            if (!(size = put_new(joiner, offset)))
                return false;
            news[new_count++] = (struct joined_record){offset, size};
        }
        memcpy(plain + offset + sizeof(uint16_t),
               &(uint32_t){is_big_endian ? htobe32(stamp) : htole32(stamp)}, sizeof stamp);
        offset += size;
    }
    return offset == plain_size;
}

bool columns_join(const uint8_t *columns, size_t size, bool is_big_endian, uint8_t *plain,
                  size_t plain_size)
{
    struct column_reader found[RECORD_COLUMN_COUNT];

    if (!find_columns((struct column_reader){columns, columns + size}, found))
        return false;

    AUTO_FREE struct joined_record *news =
        reallocate(NULL, plain_size / RECORD_COMPACT_HEADER + 1, sizeof *news);
    struct column_joiner joiner = {found[COLUMN_SHAPES], found[COLUMN_PAYLOADS],
                                   is_big_endian,        plain,
                                   plain_size,           .news = news};
    return is_big_endian ? join_records(&joiner, found, true) : join_records(&joiner, found, false);
}
