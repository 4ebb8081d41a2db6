/*
 * Records, rearranged so that zstd has less to read and finds more in it. A record is a tag of two
 * bytes, a stamp of four, and a payload. Each gives a pick, which names an earlier record that has
 * the same tag and payload, and a step from the previous stamp. So a call's entry or exit is
 * usually two bytes before zstd sees it. Only a record with no twin has a shape and a payload.
 */
#pragma once

#include "ctf/compressed/layout.h"
#include "ctf/reader/decode.h"

enum record_column {
    COLUMN_PICKS,
    COLUMN_STEPS,      /* the first byte of each */
    COLUMN_LONG_STEPS, /* their other bytes */
    COLUMN_SHAPES,
    COLUMN_PAYLOADS,
    RECORD_COLUMN_COUNT,
};

enum {
    /* Payloads are told as differences from the latest whose tag is the same modulo this. */
    PAYLOAD_MODELS = 256,
    /* Bytes that must be there after the joined records, since they are copied in whole words. */
    JOIN_SLACK = 32,
    MOST_NUMBER_BYTES = 5,
};

/* Seven bits to a byte, the lowest first. The top bit says that more follow. */
static inline uint8_t *put_number(uint8_t *out, uint32_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = number | 0x80;
    *out = number;
    return out + 1;
}

/*
 * Copies bytes, of which the first `count` are taken as one little-endian number, and have as many
 * of the model's added or subtracted. Counters and addresses then mostly repeat their differences.
 */
static inline void copy_against_model(uint8_t *out, const uint8_t *bytes, size_t size,
                                      const uint8_t *model, size_t count, bool subtracts)
{
    /* To subtract is to add the complement and one. */
    const uint64_t flip = subtracts ? UINT64_MAX : 0;
    unsigned carry = subtracts;
    size_t at = 0;

    for (uint64_t sum; at + sizeof sum <= count; at += sizeof sum) {
        const bool has_carried = __builtin_add_overflow(
            le64toh(load_word(bytes + at)), le64toh(load_word(model + at)) ^ flip, &sum);

        carry = __builtin_add_overflow(sum, carry, &sum) | has_carried;
        memcpy(out + at, &(uint64_t){htole64(sum)}, sizeof sum);
    }
    for (; at < count; at++, carry >>= 8)
        out[at] = carry += bytes[at] + (uint8_t)(model[at] ^ flip);
    if (at < size)
        memcpy(out + at, bytes + at, size - at);
}

struct column_splitter;

struct column_splitter *splitter_new(void);
void splitter_free(struct column_splitter *splitter);

/* They last until the splitter's next use. */
struct split_records {
    size_t plain_size; /* of the records that were taken; 0 if not even the first could be */
    const uint8_t *columns[RECORD_COLUMN_COUNT];
    size_t sizes[RECORD_COLUMN_COUNT];
};

/* Takes whole records from at most PIECE_MOST_PLAIN bytes, which may change meanwhile. */
struct split_records columns_split(struct column_splitter *splitter, struct layout_table *layouts,
                                   const uint8_t *bytes, size_t size);

/*
 * The reverse, from the sizes of all columns but the last and then the columns, which nothing
 * vouches for. False unless they make exactly `plain_size` bytes.
 */
bool columns_join(const uint8_t *columns, size_t size, bool is_big_endian, uint8_t *plain,
                  size_t plain_size);
