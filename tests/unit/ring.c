#include "session/drain/snapshot.h"
#include "session/engine/event_queue.h"
#include "session/engine/session.h"
#include "shared/ring/feed.h"
#include "shared/ring/life.h"
#include "shared/ring/write.h"

#include "unit.h"

#include <sched.h>

enum {
    BLOCK = 4096,
    BLOCKS = 8,
    LANES = 4,
    /* Four records fill a block. */
    PAYLOAD = 1000,
};

static const struct ring_geometry geometry = {
    .block_size = BLOCK, .block_count = BLOCKS, .cpu_count = 1, .lane_count = LANES};
static struct event_catalog no_events;

static struct ring_map new_map(bool overwrite)
{
    const size_t size = ring_set_size(&geometry);

    return ring_map(memset(aligned_alloc(64, size), 0, size), &geometry, overwrite);
}

static bool feed(const struct ring_map *map, uint64_t number)
{
    char record[RECORD_EXTENDED_HEADER + PAYLOAD] = {0};

    memcpy(&record[RECORD_EXTENDED_HEADER], &number, sizeof number);
    return ring_feed(map, 0, 0, number + 1, &record[RECORD_EXTENDED_HEADER], PAYLOAD);
}

/* As if so many full blocks had been written. Gives the number of records in them. */
static uint64_t skip_blocks(const struct ring_map *map, uint64_t blocks)
{
    const uint64_t last = (blocks - 1) * BLOCK, count = 4 * blocks;

    *ring_note(map, 0, last) = (struct block_note){.position = last, .count = count - 4};
    map->set->rings[0].head = ((last + BLOCK - 16) & RING_POSITION_MASK) | count
                                                                               << RING_COUNT_SHIFT;
    return count;
}

static uint64_t first_number(const struct ring_run *run)
{
    uint64_t number;

    memcpy(&number, run->bytes + RECORD_COMPACT_HEADER, sizeof number);
    return number;
}

static void check_snapshot_after(uint64_t skipped, uint64_t written)
{
    const struct ring_map map = new_map(true);
    struct drain_output output = {.prefix = "", .epoch = 1};
    struct trace_writer *trace = trace_new("trace", &(struct ctf_trace){.name = ""});
    struct drain drain = {.group = {.map = map, .output = &output, .trace = trace},
                          .catalog = &no_events};
    struct stream_totals totals = {0};
    struct snapshot snapshot;
    uint64_t count = skip_blocks(&map, skipped);

    drain_open(&drain, NULL, 0, 0);
    for (uint64_t left = 4 * written; left--;)
        assert_true(feed(&map, count++));
    snapshot_take(&snapshot, &drain, BLOCKS);
    assert_int_equal(snapshot.rings->runs.count, BLOCKS);
    assert_int_equal(snapshot.rings->overwritten_blocks, skipped + written - BLOCKS);
    assert_int_equal(first_number(snapshot.rings->runs.items), count - 4 * BLOCKS);
    drain_count(&drain, &totals);
    assert_int_equal(totals.recorded, 4 * BLOCKS);
    assert_int_equal(totals.overwritten, count - 4 * BLOCKS);
    snapshot_free(&snapshot);
    drain_close(&drain);
    trace_free(trace);
    free(map.set);
}

TEST(a_snapshot_is_whole_wherever_the_head_wraps)
{
    const uint64_t lap = (RING_POSITION_MASK + 1) / BLOCK;

    for (uint64_t written = 2 * BLOCKS; written < 4 * BLOCKS; written++) {
        check_snapshot_after(lap - 2 * BLOCKS, written);
        check_snapshot_after(3 * lap - 2 * BLOCKS, written);
    }
}

TEST(a_flight_recorder_is_still_full_just_past_the_wrap)
{
    struct channel_buffer buffer = {.drain.group.map = new_map(true)};
    struct channel channel = {
        .buffers = {.items = &(struct channel_buffer *){&buffer}, .count = 1}};
    const struct session session = {.channels = {.items = &channel, .count = 1}};
    const struct ring_map *map = &buffer.drain.group.map;

    assert_true(feed(map, skip_blocks(map, (RING_POSITION_MASK + 1) / BLOCK)));
    assert_int_equal(session_buffer_usage(&session, 0), map->ring_size);
    free(map->set);
}

TEST(a_ring_that_is_drained_goes_on_past_the_wrap)
{
    const struct ring_map map = new_map(false);
    uint64_t written = skip_blocks(&map, (RING_POSITION_MASK + 1) / BLOCK - BLOCKS - 3);
    struct ring_mark mark, head;
    struct ring_run run;

    assert_true(ring_read_head(&map, 0, &mark));
    for (int round = 0; round < 4; round++) {
        const uint64_t before = written;

        ring_release(&map, 0, mark.position);
        while (feed(&map, written))
            written++;
        assert_int_equal(written - before, 4 * (BLOCKS - 1));
        assert_true(ring_read_head(&map, 0, &head));
        for (; mark.position != head.position; mark = run.end) {
            assert_true(ring_read_run(&map, 0, &mark, &head, &run));
            assert_true(!run.size || first_number(&run) == mark.count);
        }
        assert_int_equal(mark.count, written);
    }
    assert_true(mark.position > RING_POSITION_MASK);
    free(map.set);
}

/* Gives what is left of `waited_ns` for a later record. */
static uint64_t write_to_lane(const struct ring_map *map, size_t size, uint64_t waited_ns)
{
    static char staging[RECORD_WAITED_HEADER + BLOCK];
    const struct ring_writer writer = {.map = *map, .life = &(uint32_t){7}};
    struct record_piece pieces[RECORD_SPARE_PIECES + 1];
    struct ring_record record = {.staged = &staging[RECORD_WAITED_HEADER],
                                 .staged_size = size,
                                 .pieces = &pieces[RECORD_SPARE_PIECES],
                                 .piece_count = 1,
                                 .size = size,
                                 .waited_ns = waited_ns};

    assert_true(ring_write(&writer, &no_rseq_area, &record));
    return record.waited_ns;
}

TEST(changes_of_cpu_do_not_use_up_one_lane)
{
    const struct ring_map map = new_map(true);

    for (uint32_t turn = 0; turn < LANES * BLOCKS; turn++) {
        for (uint32_t index = 1; index <= LANES; index++) {
            const uint64_t position = map.set->rings[index].head & RING_POSITION_MASK;
            struct block_note *note = ring_note(&map, index, position);

            map.set->rings[index].lane_cpu_tag = CPU_SETSIZE;
            note->previous_end |= (uint64_t)CPU_SETSIZE << RING_CPU_TAG_SHIFT;
        }
        write_to_lane(&map, 8, 0);
    }
    for (uint32_t index = 1; index <= LANES; index++)
        assert_in_range(map.set->rings[index].head & RING_POSITION_MASK, 1, BLOCKS * BLOCK);
    free(map.set);
}

TEST(a_lane_that_is_taken_from_another_cpu_names_both)
{
    const struct ring_map map = new_map(false);
    const uint32_t cpu = sched_getcpu(), other = cpu + 5;
    struct ring_mark head;
    struct ring_run first, second;
    cpu_set_t only = {0};

    CPU_SET(cpu, &only);
    assert_int_equal(sched_setaffinity(0, sizeof only, &only), 0);
    for (uint32_t index = 2; index <= LANES; index++)
        map.set->rings[index].holder = LIFE_UNKNOWN;
    write_to_lane(&map, 8, 0);
    map.set->rings[1].lane_cpu_tag = other + 1;
    ring_note(&map, 1, 0)->previous_end = (uint64_t)(other + 1) << RING_CPU_TAG_SHIFT;
    write_to_lane(&map, 8, 0);
    write_to_lane(&map, 8, 0);

    assert_true(ring_read_head(&map, 1, &head));
    assert_true(ring_read_run(&map, 1, &(struct ring_mark){0}, &head, &first));
    assert_true(ring_read_run(&map, 1, &first.end, &head, &second));
    assert_int_equal(first.cpu, other);
    assert_int_equal(first.end.count, 1);
    assert_int_equal(second.cpu, cpu);
    assert_int_equal(second.end.count, 3);
    free(map.set);
}

TEST(a_record_is_not_lost_for_the_size_of_its_wait)
{
    const struct ring_map map = new_map(false);

    assert_int_equal(write_to_lane(&map, BLOCK - RECORD_SLACK - RECORD_WAITED_HEADER, 5), 0);
    assert_int_equal(write_to_lane(&map, BLOCK - RECORD_SLACK - RECORD_EXTENDED_HEADER, 5), 5);
    for (uint32_t index = 0; index <= LANES; index++)
        assert_int_equal(map.set->rings[index].lost, 0);
    free(map.set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_is_whole_wherever_the_head_wraps),
        cmocka_unit_test(a_flight_recorder_is_still_full_just_past_the_wrap),
        cmocka_unit_test(a_ring_that_is_drained_goes_on_past_the_wrap),
        cmocka_unit_test(changes_of_cpu_do_not_use_up_one_lane),
        cmocka_unit_test(a_lane_that_is_taken_from_another_cpu_names_both),
        cmocka_unit_test(a_record_is_not_lost_for_the_size_of_its_wait),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
