#include "analysis/timeline/tiles.h"

#include "analysis/timeline/packing.h"

#include <sys/param.h>

enum {
    FEWEST_TILE_BLOCKS = 2048,
    MOST_TILE_BLOCKS = 300000,
    MOST_TILE_STEPS = 400,
    MOST_HEAP_POINTS = 1 << 14, /* of a segment */
    MOST_EXACT_ITEMS = 1 << 20,
};

void tiles_start(struct tile_writer *writer, int descriptor, int64_t start)
{
    writer->descriptor = descriptor;
    writer->size = sizeof(struct index_header);
    writer->heaps.most_blocks = MOST_HEAP_POINTS;
    for (size_t level = 0; level < MOST_TILE_LEVELS; level++) {
        writer->levels[level].open.begin = start - (start > INT64_MIN);
        writer->levels[level].steps = MOST_TILE_STEPS;
    }
}

struct index_part tiles_write(struct tile_writer *writer, const void *bytes, size_t size)
{
    const struct index_part part = {size ? roundup(writer->size, 8) : 0, size};

    for (size_t done = 0; done < size && !writer->failure;) {
        const ssize_t count = pwrite(writer->descriptor, (const char *)bytes + done, size - done,
                                     (off_t)(part.offset + done));

        writer->failure = count < 0 ? errno : 0;
        done += count;
    }
    writer->size = MAX(writer->size, part.offset + size);
    return part;
}

static struct index_part write_sheet(struct tile_writer *writer, const struct sheet *sheet,
                                     int64_t base)
{
    sheet_pack(sheet, base, &writer->packed);

    const size_t size = writer->packed.size;
    writer->packed.size = 0;
    return tiles_write(writer, writer->packed.data, size);
}

bool tiles_add_exact(struct tile_writer *writer, struct timeline_item item)
{
    struct tile_level *level = writer->levels;

    /* The last level's tile is open from before the first event to the end. */
    while (level < writer->levels + MOST_TILE_LEVELS - 1 && item.begin <= level->open.begin)
        level++;
    if (level->exact.count == MOST_EXACT_ITEMS)
        return false;
    *VECTOR_ADD(&level->exact) = item;
    return true;
}

static void add_items(struct sheet *sheet, const timeline_items *items)
{
    for (size_t i = 0; i < items->count; i++)
        sheet_add(sheet, items->items[i].row, block_of_item(&items->items[i]));
}

static void add_heaps(struct sheet *sheet, const struct sheet *heaps)
{
    VECTOR_FOR_EACH(row, &heaps->used)
        VECTOR_FOR_EACH(point, &heaps->rows.items[*row])
            sheet_add(sheet, *row, *point);
}

/* They are read back one at a time, so that memory does not hold eight for each level. */
static void add_summary(struct tile_writer *writer, const struct index_tile *tile)
{
    const size_t size = tile->summary.size;
    uint8_t *bytes = (uint8_t *)buffer_reserve(&writer->packed, size);
    struct unpacker unpacker = {bytes, bytes + size, .base = tile->begin};

    if (pread(writer->descriptor, bytes, size, (off_t)tile->summary.offset) != (ssize_t)size) {
        writer->failure = writer->failure ?: EIO;
        return;
    }
    while (unpack_row(&unpacker))
        for (struct timeline_block block; unpack_block(&unpacker, &block);)
            sheet_add(&writer->sheet, unpacker.row, block);
}

/* Each level has half of the room of the one below, so that all have twice that of the first. */
static size_t room_of_tile(uint64_t event_count, size_t level)
{
    return MIN(MAX(event_count / EVENTS_FOR_BLOCK >> level, FEWEST_TILE_BLOCKS), MOST_TILE_BLOCKS);
}

static void summarise(struct tile_writer *writer, size_t number)
{
    struct tile_level *level = &writer->levels[number];
    struct index_tile *tile = &level->open;
    struct sheet *sheet = number ? &writer->sheet : &writer->segment;
    const uint64_t length = (uint64_t)tile->end - tile->begin;
    const size_t room = room_of_tile(tile->event_count, number);
    const uint64_t resolution = MAX(length / level->steps, number ? 0 : writer->first_resolution);
    uint64_t coarsest = 0;

    if (number)
        sheet_reset(sheet, resolution, room);
    sheet->resolution = MAX(sheet->resolution, resolution);
    for (size_t child = level->tiles.count * TILE_CHILDREN; number && child < level[-1].tiles.count;
         child++) {
        add_summary(writer, &level[-1].tiles.items[child]);
        coarsest = MAX(coarsest, level[-1].tiles.items[child].resolution);
    }
    add_items(sheet, &level->exact);
    add_heaps(sheet, &writer->heaps);
    tile->resolution = sheet_finish(sheet) ? MAX(sheet->resolution, coarsest) : 0;
    tile->summary = write_sheet(writer, sheet, tile->begin);
    if (sheet->resolution > resolution)
        level->steps = MIN(MAX(length / sheet->resolution, 1), MOST_TILE_STEPS);
    else if (sheet->block_count < room / 3 * 2)
        level->steps = MIN(level->steps + level->steps / 4 + 1, MOST_TILE_STEPS);
}

static void close_tile(struct tile_writer *writer, size_t number, int64_t end)
{
    struct tile_level *level = &writer->levels[number];
    struct index_tile *tile = &level->open;

    tile->end = end;
    sheet_reset(&writer->sheet, 0, SIZE_MAX);
    add_items(&writer->sheet, &level->exact);
    add_heaps(&writer->sheet, &writer->heaps);
    sheet_finish(&writer->sheet);
    tile->exact = write_sheet(writer, &writer->sheet, tile->begin);
    summarise(writer, number);
    if (number + 1 < MOST_TILE_LEVELS)
        level[1].open.event_count += tile->event_count;
    *VECTOR_ADD(&level->tiles) = *tile;
    *tile = (struct index_tile){.begin = end};
    VECTOR_FREE(&level->exact);
    sheet_reset(&writer->heaps, 0, MOST_HEAP_POINTS);
}

void tiles_open_segment(struct tile_writer *writer, uint64_t event_count)
{
    writer->first_resolution = writer->shortest / writer->levels->steps;
    sheet_reset(&writer->segment, writer->first_resolution, room_of_tile(event_count, 0));
}

void tiles_close_segment(struct tile_writer *writer, int64_t end)
{
    const uint64_t length = (uint64_t)end - writer->levels->open.begin;
    size_t level = 0;

    writer->shortest = MIN(writer->shortest ?: length, length);
    do
        close_tile(writer, level, end);
    while (writer->levels[level].tiles.count % TILE_CHILDREN == 0 &&
           ++level < MOST_TILE_LEVELS - 1);
}

void tiles_finish(struct tile_writer *writer, struct index_header *header)
{
    const struct tile_level *level;

    do {
        level = &writer->levels[header->level_count];
        close_tile(writer, header->level_count, header->end);
        header->levels[header->level_count++] = WRITE_VECTOR(writer, &level->tiles);
    } while (level->tiles.count > 1 && header->level_count < MOST_TILE_LEVELS);
}

void tiles_free(struct tile_writer *writer)
{
    for (size_t level = 0; level < MOST_TILE_LEVELS; level++) {
        VECTOR_FREE(&writer->levels[level].tiles);
        VECTOR_FREE(&writer->levels[level].exact);
    }
    sheet_free(&writer->segment);
    sheet_free(&writer->heaps);
    sheet_free(&writer->sheet);
    buffer_free(&writer->packed);
}
