#include "sources/sample/records.h"

#include <sys/param.h>
#include <sys/sysmacros.h>

enum {
    /* For all CPUs. Past this, the rings fill and the kernel counts what it drops. */
    MOST_COLLECTED = 256 << 20,
    /* At least all of a sample but for its stack, and the record of a loss before it. */
    SAMPLE_OVERHEAD = 512,
    /* A sample has its period after its stamp. */
    PERIOD_SIZE = sizeof(uint64_t),
};

/* Where a sample has each of DWARF's registers, and after those the instruction pointer. */
#if defined(__x86_64__)
static const uint8_t register_places[] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8};
#define PLACE_OF(number) register_places[number]
#else
#define PLACE_OF(number) (number)
#endif

/* It starts a sample, and ends every other record. */
struct perf_stamp {
    uint32_t pid, tid;
    uint64_t time, timer;
};

struct perf_mapping_body {
    uint32_t pid, tid;
    uint64_t address, size, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct perf_loss {
    struct perf_event_header header;
    uint64_t timer, count;
    struct perf_stamp stamp;
};

/* Records are aligned to 8 bytes, so no word of one goes round the end. */
static const void *ring_at(const struct perf_timers *timers, const struct perf_ring *ring,
                           uint64_t position)
{
    return (const char *)ring->control + ring->control->data_offset +
           (position & (timers->ring_size - 1));
}

static uint64_t word_at(const struct perf_timers *timers, const struct perf_ring *ring,
                        uint64_t position)
{
    return *(const uint64_t *)ring_at(timers, ring, position);
}

static void collect_bytes(const struct perf_timers *timers, struct perf_ring *ring,
                          uint64_t position, size_t size)
{
    const size_t first = MIN(size, timers->ring_size - (position & (timers->ring_size - 1)));

    buffer_append(&ring->collected, ring_at(timers, ring, position), first);
    buffer_append(&ring->collected, ring_at(timers, ring, position + first), size - first);
}

static const struct perf_stamp *stamp_of(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE
               ? (const void *)(header + 1)
               : (const void *)((const char *)header + header->size - sizeof(struct perf_stamp));
}

/* A sample ends with the room for a copy of the stack, the room itself, and how much was used. */
static const struct perf_event_header *collect_record(const struct perf_timers *timers,
                                                      struct perf_ring *ring, uint64_t position)
{
    const struct perf_event_header *header = ring_at(timers, ring, position);
    const size_t abi_at = sizeof *header + sizeof(struct perf_stamp) + PERIOD_SIZE;
    const size_t room_at =
        abi_at + sizeof(uint64_t) * (1 + __builtin_popcountll(SAMPLED_REGISTERS));
    const size_t start = ring->collected.size;

    if (header->type != PERF_RECORD_SAMPLE || header->size <= room_at + sizeof(uint64_t)) {
        collect_bytes(timers, ring, position, header->size);
    } else {
        const uint64_t used = word_at(timers, ring, position + header->size - sizeof used) / 8 * 8;

        collect_bytes(timers, ring, position, room_at);
        buffer_append(&ring->collected, &used, sizeof used);
        collect_bytes(timers, ring, position + room_at + sizeof used, used);
    }

    struct perf_event_header *copy = (void *)(ring->collected.data + start);
    copy->size = ring->collected.size - start;
    return copy;
}

static void collect_ring(const struct perf_timers *timers, struct perf_ring *ring)
{
    /* Acquires the records that the kernel has published. */
    const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    struct perf_loss loss = {.header = {PERF_RECORD_LOST, 0, sizeof loss}};

    if (head == tail || ring->collected.size > MOST_COLLECTED / timers->cpu_count)
        return;
    ring->was_full =
        head - tail + timers->attributes.sample_stack_user + SAMPLE_OVERHEAD >= timers->ring_size;
    while (tail != head) {
        loss.stamp = *stamp_of(collect_record(timers, ring, tail));
        tail += ((const struct perf_event_header *)ring_at(timers, ring, tail))->size;
    }
    /* Releases the bytes, which the kernel may now write over. */
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    /* The kernel will tell of a loss only with its next record here, which may be long in coming.
     */
    if (ring->was_full)
        buffer_append(&ring->collected, &loss, sizeof loss);
}

static void collect_rings(struct perf_timers *timers)
{
    FOR_EACH_RING(ring, timers)
    {
        if (ring->control)
            collect_ring(timers, ring);
    }
}

void perf_collect(struct perf_timers *timers)
{
    pthread_mutex_lock(&timers->lock);
    collect_rings(timers);
    pthread_mutex_unlock(&timers->lock);
}

static void refill_backlog(struct perf_ring *ring)
{
    struct buffer *backlog = &ring->backlog;

    if (ring->next == backlog->size) {
        const struct buffer emptied = {backlog->data, 0, backlog->capacity};

        *backlog = ring->collected;
        ring->collected = emptied;
    } else {
        backlog->size -= ring->next;
        memmove(backlog->data, backlog->data + ring->next, backlog->size);
        if (ring->collected.size)
            buffer_append(backlog, ring->collected.data, ring->collected.size);
        ring->collected.size = 0;
    }
    ring->next = 0;
}

static const struct perf_event_header *next_of(const struct perf_ring *ring)
{
    return (const void *)(ring->backlog.data + ring->next);
}

static uint64_t next_time(const struct perf_timers *timers, const struct perf_ring *ring)
{
    return ring->next == ring->backlog.size ? UINT64_MAX
                                            : stamp_of(next_of(ring))->time + timers->clock_shift;
}

static void take_next(struct perf_timers *timers, struct perf_ring *ring, perf_taker *take,
                      void *context)
{
    const struct perf_event_header *header = next_of(ring);
    const struct perf_stamp *stamp = stamp_of(header);
    const void *body = header->type == PERF_RECORD_SAMPLE ? (const void *)(stamp + 1) : header + 1;

    take(context,
         &(struct perf_record){header->type, header->misc, ring - timers->rings, stamp->pid,
                               stamp->tid, next_time(timers, ring), stamp->timer, body});
    ring->next += header->size;
}

void perf_read_until(struct perf_timers *timers, uint64_t time, perf_taker *take, void *context)
{
    pthread_mutex_lock(&timers->lock);
    FOR_EACH_RING(ring, timers)
    refill_backlog(ring);
    /* With nothing collected, no limit keeps a record in its ring. */
    collect_rings(timers);
    FOR_EACH_RING(ring, timers)
    refill_backlog(ring);
    pthread_mutex_unlock(&timers->lock);
    for (;;) {
        struct perf_ring *first = NULL;
        uint64_t earliest = time + 1;

        FOR_EACH_RING(ring, timers)
        {
            if (next_time(timers, ring) < earliest)
                earliest = next_time(timers, first = ring);
        }
        if (!first)
            return;
        take_next(timers, first, take, context);
    }
}

struct perf_user_state perf_user_state_of(const struct perf_record *sample)
{
    const uint64_t *words = (const void *)(sample->body + PERIOD_SIZE);
    const uint64_t *registers = words + 1;

    if (words[0] == PERF_SAMPLE_REGS_ABI_NONE)
        return (struct perf_user_state){0};

    /* The size of the copy, and then the copy. */
    const uint64_t *size = registers + __builtin_popcountll(SAMPLED_REGISTERS);
    struct perf_user_state state = {
        .is_native = words[0] == PERF_SAMPLE_REGS_ABI_64,
        .cursor = {.pc = registers[PLACE_OF(REGISTER_COUNT)], .is_interrupted = true},
        .stack = {.start = registers[PLACE_OF(REGISTER_STACK)], .size = *size, .bytes = size + 1},
    };

    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        state.cursor.registers[number] = registers[PLACE_OF(number)];
    if (state.stack.start % 8)
        state.stack.size = 0;
    return state;
}

struct mapped_code perf_mapping_of(const struct perf_record *record)
{
    const struct perf_mapping_body *body = (const void *)record->body;

    return (struct mapped_code){body->address,     body->address + body->size,
                                body->file_offset, makedev(body->major, body->minor),
                                body->inode,       body->path};
}

uint64_t perf_take_loss(struct perf_timers *timers, const struct perf_record *record)
{
    const uint64_t count = ((const uint64_t *)record->body)[1];

    timers->rings[record->cpu].told_lost += count;
    return count;
}

uint64_t perf_untold_loss(const struct perf_timers *timers, unsigned cpu)
{
    const struct perf_ring *ring = &timers->rings[cpu];
    uint64_t lost = 0, values[2];

    if (!ring->control)
        return 0;
    /* An older kernel keeps the number to itself. */
    if (!timers->attributes.read_format)
        return ring->was_full;
    VECTOR_FOR_EACH(timer, &timers->opened)
        if (timer->cpu == cpu && read(timer->descriptor, values, sizeof values) == sizeof values)
            lost += values[1];
    return lost - MIN(lost, ring->told_lost);
}
