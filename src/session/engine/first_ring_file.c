#include "session/engine/first_ring_file.h"

#include "session/drain/stream.h"

#include <sys/mman.h>

/* The structures of that release. Its descriptions, block notes and records were as today's. */
enum {
    FIRST_CATALOG_CAPACITY = 16384,
    FIRST_HEAP_SIZE = 4 << 20,
    FIRST_SET_HEADER_SIZE = 64,
};

struct first_channel_memory {
    uint64_t tracer, channel;
    int64_t created;
    char program[16];
    uint32_t folder;
    _Alignas(8) uint32_t count;
    uint32_t heap_used;
    uint32_t places[FIRST_CATALOG_CAPACITY], by_hash[2 * FIRST_CATALOG_CAPACITY];
    _Alignas(8) char heap[FIRST_HEAP_SIZE];
};

struct first_drain_step {
    uint64_t step;
    struct ring_mark mark;
    uint64_t place[6];
    uint64_t recorded, refused, dropped, overwritten, overwritten_blocks, bytes;
};

struct first_ring {
    uint64_t head;
    uint64_t last_time[2]; /* by the parity of the head's count */
    uint64_t floor, lost;
    _Alignas(64) uint64_t anchors[8];
    _Alignas(64) uint64_t tail;
    _Alignas(64) uint64_t confirmed_step;
    struct first_drain_step steps[2];
};
_Static_assert(sizeof(struct first_ring) == 512, "as released");

/* Nothing is added to the copy, so it needs no table of hashes. */
static void copy_label_and_catalog(struct channel_memory *to,
                                   const struct first_channel_memory *from)
{
    to->tracer = from->tracer;
    to->channel = from->channel;
    to->created = from->created;
    to->catalog.count = from->count;
    to->catalog.heap_used = from->heap_used;
    memcpy(to->catalog.places, from->places, sizeof from->places);
    memcpy(to->catalog.heap, from->heap, sizeof from->heap);
}

/* Every position had 40 bits then. If older blocks lie before a wrap, the newer go after it. */
static uint64_t lap_of_head(const struct block_note *notes, uint32_t count, uint64_t head)
{
    for (uint32_t block = 0; block < count; block++) {
        if (notes[block].position > head + RING_POSITION_MASK / 2)
            return RING_POSITION_MASK + 1;
    }
    return 0;
}

static void copy_ring(const struct ring_map *map, uint32_t index, const struct first_ring *from,
                      const struct block_note *notes)
{
    struct ring *ring = &map->set->rings[index];
    const struct first_drain_step *step = &from->steps[from->confirmed_step % 2];
    const uint64_t head = from->head & RING_POSITION_MASK;
    const uint64_t lap = lap_of_head(notes, map->geometry.block_count, head);
    struct stream_state state = {.mark = step->mark,
                                 .totals.overwritten_blocks = step->overwritten_blocks};

    ring->head = from->head;
    ring->last_time = ring->recorded_time = from->last_time[from->head >> RING_COUNT_SHIFT & 1];
    ring->lost = from->lost;
    for (uint32_t block = 0; block < map->geometry.block_count; block++) {
        struct block_note *note = ring_note(map, index, (uint64_t)block * map->geometry.block_size);

        *note = notes[block];
        note->position += note->position <= head ? lap : 0;
    }
    state.mark.position += state.mark.count && state.mark.position <= head ? lap : 0;
    if (from->confirmed_step)
        stream_notes_begin(ring->drain_notes, &state);
}

struct error *first_ring_file_map(int file, const char *path, uint64_t file_size,
                                  const struct ring_geometry *geometry,
                                  struct channel_memory **memory)
{
    const uint64_t count = ring_count(geometry);
    const uint64_t rings_at =
        channel_aligned(sizeof(struct first_channel_memory)) + FIRST_SET_HEADER_SIZE;
    const uint64_t notes_at = rings_at + count * sizeof(struct first_ring);
    const uint64_t data_at =
        channel_aligned(notes_at + count * geometry->block_count * sizeof(struct block_note));
    const uint64_t data_size = count * geometry->block_size * geometry->block_count;

    if (file_size != data_at + channel_aligned(data_size) + CHANNEL_SIZE_MARK)
        return error_new("%s does not have the size of its channel's buffers", path);

    AUTO_FREE char *front = allocate(1, data_at + 64);
    char *const start = front + -(uintptr_t)front % 64;
    const ssize_t got = pread(file, start, data_at, 0);
    if (got != (ssize_t)data_at)
        return error_system(got < 0 ? errno : EIO, "Cannot read %s", path);

    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_NORESERVE;
    void *copy = mmap(NULL, channel_memory_size(geometry), access, flags | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return error_system(errno, "Cannot map %s", path);

    const struct ring_map map = channel_rings(copy, geometry, false);
    if (mmap(map.data, data_size, access, flags | MAP_FIXED, file, (off_t)data_at) == MAP_FAILED) {
        struct error *error = error_system(errno, "Cannot map %s", path);

        munmap(copy, channel_memory_size(geometry));
        return error;
    }
    copy_label_and_catalog(copy, (const struct first_channel_memory *)start);
    for (uint32_t index = 0; index < count; index++)
        copy_ring(&map, index, (const struct first_ring *)(start + rings_at) + index,
                  (const struct block_note *)(start + notes_at) +
                      (size_t)index * geometry->block_count);
    *memory = copy;
    return NULL;
}
