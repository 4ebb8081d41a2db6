/* The choice between a CPU's ring and a lane, and what to do when there is no room. */
#include "shared/ring/write.h"

#include "shared/ring/lane.h"
#include "shared/ring/plug_ins.h"
#include "shared/ring/wait.h"

#include <errno.h>

enum {
    MOST_INTERRUPTIONS = 16,
};

/*
 * From glibc 2.35. The library never registers an area itself: a thread can have only one, and
 * the program may want it.
 */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));

struct rseq_area no_rseq_area = {.cpu_id = UINT32_MAX};

struct rseq_area *rseq_area_of_thread(void)
{
#if ARCH_HAS_SEQUENCES
    if (&__rseq_size && __rseq_size && kernel_restarts_sequences())
        return (struct rseq_area *)((char *)__builtin_thread_pointer() + __rseq_offset);
#endif
    return &no_rseq_area;
}

ALWAYS_INLINE enum append_result append_anywhere(const struct ring_writer *writer,
                                                 struct rseq_area *area, struct ring_record *record,
                                                 uint32_t *index)
{
    const uint64_t source = writer->use_counter ? TIME_FROM_COUNTER : TIME_FROM_CLOCK;
    enum append_result result;
    /* Only a lane can take a record that names another CPU than its writer's. */
    const bool has_cpu_plug_in = LOAD(&plug_ins.read_cpu, RELAXED);

    for (int attempt = 0; attempt < MOST_INTERRUPTIONS && !has_cpu_plug_in; attempt++) {
        *index = LOAD(&area->cpu_id, RELAXED);
        if (*index >= writer->map.geometry.cpu_count)
            break;
        result = ring_append(&writer->map, *index, area, record, source);
        if (result != APPEND_INTERRUPTED)
            return result;
    }

    const int saved = errno;
    result = has_cpu_plug_in ? lane_search_and_append(writer, record, index)
                             : lane_append(writer, record, index);
    errno = saved;
    return result;
}

void ring_count_lost(const struct ring_writer *writer, const struct rseq_area *area)
{
    ring_add_lost(&writer->map,
                  LOAD(&area->cpu_id, RELAXED) % ring_main_count(&writer->map.geometry));
}

static bool was_appended(const struct ring_writer *writer, struct ring_record *record,
                         enum append_result result)
{
    if (result == APPENDED_IN_NEW_BLOCK)
        ring_wake_drain(&writer->map);
    else if (result != APPENDED)
        return false;
    record->waited_ns = 0;
    return true;
}

__attribute__((noinline)) static bool write_or_lose(const struct ring_writer *writer,
                                                    struct rseq_area *area,
                                                    struct ring_record *record,
                                                    enum append_result result, uint32_t index)
{
    const int saved = errno;
    const uint64_t waited_before = record->waited_ns;
    struct room_wait wait = {0};
    /* A wait of so many nanoseconds has no length on a simulator's clock. */
    bool header_has_wait = !writer->map.has_plug_in_clock, is_lost = false;

    do {
        /* The record may fit with a shorter header. The next one then tells of the wait. */
        if (result == APPEND_TOO_LARGE && record->waited_ns)
            header_has_wait = false;
        else if ((is_lost = result == APPEND_TOO_LARGE || !writer->patience_ns ||
                            !wait_for_room(writer, index, &wait)))
            break;
        record->waited_ns = header_has_wait ? waited_before + wait.waited_ns : 0;
        result = append_anywhere(writer, area, record, &index);
    } while (!was_appended(writer, record, result));

    if (is_lost)
        ring_add_lost(&writer->map, index);
    if ((is_lost || !header_has_wait) && !writer->map.has_plug_in_clock)
        record->waited_ns = waited_before + wait.waited_ns;
    if (wait.waited_ns)
        __atomic_fetch_add(&writer->map.set->waited_ns, wait.waited_ns, __ATOMIC_RELAXED);
    errno = saved;
    return result != APPEND_TOO_LARGE;
}

bool ring_write(const struct ring_writer *writer, struct rseq_area *area,
                struct ring_record *record)
{
    uint32_t index = 0;
    const enum append_result result = append_anywhere(writer, area, record, &index);

    return was_appended(writer, record, result) ||
           write_or_lose(writer, area, record, result, index);
}
