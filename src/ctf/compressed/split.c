/* Turns records into columns. */
#include "ctf/compressed/columns.h"

#include "ctf/compressed/piece.h"
#include "shared/ring/layout.h"

#include <sys/param.h>

enum {
    TWIN_BITS = 11,
    MOST_RECORDS = PIECE_MOST_PLAIN / RECORD_COMPACT_HEADER,
    /* A pick, and each of a shape's three numbers, is below 2^21. */
    MOST_SMALL_NUMBER_BYTES = 3,
};

/* Equal for equal records. For those of a short payload, the reverse holds too. */
struct record_key {
    uint64_t words[2];
    uint64_t tag_and_size;
};

struct earlier_record {
    struct record_key key;
    uint32_t serial; /* among all the new records that the splitter has met */
    uint32_t offset;
};

struct payload_place {
    uint32_t offset, size;
};

struct column_splitter {
    /* Two to a hash, the later first. Those up to `first_serial` are of earlier pieces. */
    struct earlier_record twins[1 << TWIN_BITS][2];
    uint32_t first_serial, last_serial;
    struct payload_place models[PAYLOAD_MODELS];
    uint8_t *shapes_end, *payloads_end;

    uint8_t picks[MOST_RECORDS * MOST_SMALL_NUMBER_BYTES + 1];
    uint8_t steps[MOST_RECORDS];
    uint8_t long_steps[MOST_RECORDS * MOST_NUMBER_BYTES];
    uint8_t shapes[MOST_RECORDS * 3 * MOST_SMALL_NUMBER_BYTES];
    uint8_t payloads[PIECE_MOST_PLAIN];
};

struct column_splitter *splitter_new(void)
{
    return NEW(struct column_splitter);
}

void splitter_free(struct column_splitter *splitter)
{
    free(splitter);
}

/* It reads SHORT_PAYLOAD bytes whatever the size, as a branch on that would often be mispredicted.
 */
static inline struct record_key short_key(uint16_t tag, const uint8_t *payload, size_t size)
{
    static const uint8_t masks[2 * SHORT_PAYLOAD] = {[0 ... SHORT_PAYLOAD - 1] = 0xff};
    const uint8_t *mask = masks + SHORT_PAYLOAD - size;

    return (struct record_key){
        {load_word(payload) & load_word(mask), load_word(payload + 8) & load_word(mask + 8)},
        size << 16 | tag};
}

static struct record_key any_key(uint16_t tag, const uint8_t *payload, size_t size)
{
    uint8_t padded[SHORT_PAYLOAD] = {0};
    uint64_t hash = 0;

    if (size <= SHORT_PAYLOAD)
        return short_key(tag, memcpy(padded, payload, size), size);
    for (size_t at = 0; at + 8 < size; at += 8)
        hash = (hash ^ hash >> 32 ^ load_word(payload + at)) * UINT64_C(0x9e3779b97f4a7c15);
    return (struct record_key){{hash, load_word(payload + size - 8)}, size << 16 | tag};
}

static inline struct earlier_record *twins_of(struct column_splitter *splitter,
                                              const struct record_key *key)
{
    const uint64_t hash =
        (key->words[0] + (key->tag_and_size << 24)) * UINT64_C(0x9e3779b97f4a7c15) +
        key->words[1] * UINT64_C(0xc2b2ae3d27d4eb4f);

    return splitter->twins[hash >> (64 - TWIN_BITS)];
}

static inline bool is_twin(const struct earlier_record *earlier, const struct record_key *key,
                           uint32_t first_serial)
{
    return earlier->key.words[0] == key->words[0] && earlier->key.words[1] == key->words[1] &&
           earlier->key.tag_and_size == key->tag_and_size && earlier->serial > first_serial;
}

/* Fields of a fixed size mostly change little. Text is left as it is, for zstd to match. */
static void add_new(struct column_splitter *splitter, const uint8_t *bytes, uint16_t tag,
                    struct payload_place payload, size_t fixed_size)
{
    struct payload_place *model = &splitter->models[tag % PAYLOAD_MODELS];
    const size_t differences = MIN(fixed_size, model->size);

    splitter->shapes_end =
        put_number(put_number(put_number(splitter->shapes_end, tag), payload.size), differences);
    copy_against_model(splitter->payloads_end, bytes + payload.offset, payload.size,
                       bytes + model->offset, differences, true);
    splitter->payloads_end += payload.size;
    *model = payload;
}

static uint32_t pick_any(struct column_splitter *splitter, const uint8_t *bytes, uint16_t tag,
                         size_t offset, struct record_size size)
{
    const struct payload_place payload = {offset + RECORD_COMPACT_HEADER,
                                          size.whole - RECORD_COMPACT_HEADER};
    const struct record_key key = any_key(tag, bytes + payload.offset, payload.size);
    struct earlier_record *twins = twins_of(splitter, &key);

    for (int way = 0; way < 2; way++) {
        if (is_twin(&twins[way], &key, splitter->first_serial) &&
            memcmp(bytes + twins[way].offset, bytes + payload.offset, payload.size) == 0)
            return twins[way].serial - splitter->first_serial;
    }
    twins[1] = twins[0];
    twins[0] = (struct earlier_record){key, ++splitter->last_serial, payload.offset};
    add_new(splitter, bytes, tag, payload, size.fixed - RECORD_COMPACT_HEADER);
    return 0;
}

/* put_number(), with no branch between one byte and two. It may write one byte more. */
static inline uint8_t *put_likely_small(uint8_t *out, uint32_t number)
{
    const bool is_long = number >= 0x80;

    if (__builtin_expect(number >= 0x4000, 0))
        return put_number(out, number);
    out[0] = number | is_long << 7;
    out[1] = number >> 7;
    return out + 1 + is_long;
}

static void start_piece(struct column_splitter *splitter)
{
    if (splitter->last_serial > UINT32_MAX - MOST_RECORDS) {
        memset(splitter->twins, 0, sizeof splitter->twins);
        splitter->last_serial = 0;
    }
    splitter->first_serial = splitter->last_serial;
    splitter->shapes_end = splitter->shapes;
    splitter->payloads_end = splitter->payloads;
    memset(splitter->models, 0, sizeof splitter->models);
}

/* How far the records, and the columns that every record adds to, have got. */
struct split_progress {
    size_t at;
    uint32_t last_stamp;
    uint8_t *pick, *step, *long_step;
};

static inline void add_record(struct split_progress *progress, const uint8_t *bytes, size_t size,
                              uint32_t pick)
{
    uint32_t stamp;

    memcpy(&stamp, bytes + progress->at + sizeof(uint16_t), sizeof stamp);

    const uint32_t elapsed = stamp - progress->last_stamp;
    progress->pick = put_likely_small(progress->pick, pick);
    if (__builtin_expect(elapsed < 0x80, 1)) {
        *progress->step++ = elapsed;
    } else {
        *progress->step++ = elapsed | 0x80;
        progress->long_step = put_number(progress->long_step, elapsed >> 7);
    }
    progress->last_stamp = stamp;
    progress->at += size;
}

static inline uint16_t tag_at(const uint8_t *bytes)
{
    uint16_t tag;

    memcpy(&tag, bytes, sizeof tag);
    return tag;
}

/* Takes short records for as long as they have twins. It calls nothing, so all is in registers. */
static __attribute__((noinline)) void take_twins(struct column_splitter *splitter,
                                                 const struct layout_table *layouts,
                                                 const uint8_t *bytes, size_t size,
                                                 struct split_progress *progress)
{
    const struct known_layout *const known = layouts->by_id.items;
    const size_t known_count = layouts->by_id.count;
    const uint32_t first_serial = splitter->first_serial;
    struct split_progress own = *progress;

    while (own.at + RECORD_COMPACT_HEADER + SHORT_PAYLOAD <= size) {
        const uint16_t tag = tag_at(bytes + own.at);
        const size_t whole = tag < known_count ? known[tag].short_size : 0;

        if (!whole)
            break;

        const struct record_key key =
            short_key(tag, bytes + own.at + RECORD_COMPACT_HEADER, whole - RECORD_COMPACT_HEADER);
        const struct earlier_record *twin = twins_of(splitter, &key);
        if (!is_twin(twin, &key, first_serial) && !is_twin(++twin, &key, first_serial))
            break;
        add_record(&own, bytes, whole, twin->serial - first_serial);
    }
    *progress = own;
}

struct split_records columns_split(struct column_splitter *splitter, struct layout_table *layouts,
                                   const uint8_t *bytes, size_t size)
{
    struct split_progress done = {0, 0, splitter->picks, splitter->steps, splitter->long_steps};

    start_piece(splitter);
    for (;;) {
        const struct record_size next = layout_measure(layouts, bytes + done.at, size - done.at);

        if (!next.whole)
            break;

        const uint32_t pick = pick_any(splitter, bytes, tag_at(bytes + done.at), done.at, next);
        add_record(&done, bytes, next.whole, pick);
        if (pick)
            take_twins(splitter, layouts, bytes, size, &done);
    }
    return (struct split_records){
        done.at,
        {splitter->picks, splitter->steps, splitter->long_steps, splitter->shapes,
         splitter->payloads},
        {done.pick - splitter->picks, done.step - splitter->steps,
         done.long_step - splitter->long_steps, splitter->shapes_end - splitter->shapes,
         splitter->payloads_end - splitter->payloads},
    };
}
