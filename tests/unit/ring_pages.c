#include "base/alloc.h"
#include "shared/ring/life.h"
#include "shared/ring/pages.h"
#include "shared/ring/read.h"
#include "shared/ring/write.h"

#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK = 65536,
    BLOCKS = 4,
    LANES = 4,
    /* Four records fill a block. */
    PAYLOAD = 16000,
    RACED_RECORDS = 20000,
};

static uint32_t life;

/* The caller stays on its CPU, whose ring is then the last before the lanes. */
static struct ring_writer new_writer(bool has_cpu_rings)
{
    const struct ring_geometry geometry = {BLOCK, BLOCKS, has_cpu_rings ? sched_getcpu() + 1 : 0,
                                           .lane_count = LANES};
    void *memory = mmap(NULL, ring_set_size(&geometry), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cpu_set_t one_cpu = {0};

    if (has_cpu_rings) {
        CPU_SET(geometry.cpu_count - 1, &one_cpu);
        assert_int_equal(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    }
    return (struct ring_writer){ring_map(memory, &geometry, false), .life = &life};
}

static void write_records(const struct ring_writer *writer, int count)
{
    struct record_piece pieces[RECORD_SPARE_PIECES + 1];
    char bytes[RECORD_WAITED_HEADER + PAYLOAD];

    memset(bytes, 'x', sizeof bytes);
    while (count--)
        ring_write(writer, rseq_area_of_thread(),
                   &(struct ring_record){.staged = bytes + RECORD_WAITED_HEADER,
                                         .staged_size = PAYLOAD,
                                         .piece_count = 1,
                                         .pieces = pieces + RECORD_SPARE_PIECES,
                                         .size = PAYLOAD});
}

static struct ring_mark head_of(const struct ring_map *map, uint32_t index)
{
    struct ring_mark head;

    assert_true(ring_read_head(map, index, &head));
    return head;
}

static void a_block_that_may_be_opening_is_kept(void **state)
{
    const struct ring_writer writer = new_writer(true);
    const struct ring_map *map = &writer.map;
    const uint32_t index = map->geometry.cpu_count - 1;

    (void)state;
    if (rseq_area_of_thread() == &no_rseq_area)
        skip();
    memset(ring_bytes(map, index, 0), 0, map->ring_size);
    write_records(&writer, 1);
    map->set->rings[index].openers = 1;
    assert_int_equal(ring_reclaim(map, index, LIFE_UNKNOWN, 0), 2 * BLOCK);
    map->set->rings[index].openers = 0;
    assert_int_equal(ring_reclaim(map, index, LIFE_UNKNOWN, 0), BLOCK);
    assert_int_equal(ring_resident(map, index), BLOCK);
    assert_int_equal(*ring_bytes(map, index, PAYLOAD), 'x');
}

static void writers_take_a_lane_while_a_killed_drain_bars_their_ring(void **state)
{
    const struct ring_writer writer = new_writer(true);
    const struct ring_map *map = &writer.map;
    const uint32_t index = map->geometry.cpu_count - 1;
    uint64_t in_lanes = 0;

    (void)state;
    if (rseq_area_of_thread() == &no_rseq_area || index >= LANES)
        skip();
    map->set->rings[index].openers = RING_IS_RECLAIMING;
    write_records(&writer, 7);
    for (uint32_t lane = 0; lane < LANES; lane++)
        in_lanes += head_of(map, index + 1 + lane).count;
    assert_int_equal(head_of(map, index).count, 4);
    assert_int_equal(in_lanes, 3);
    ring_end_reclaim(map, index);
    write_records(&writer, 1);
    assert_int_equal(head_of(map, index).count, 5);
    assert_int_equal(map->set->rings[index].openers, 0);
}

static void common_lanes_are_passed_only_while_their_holders_live(void **state)
{
    const struct ring_writer writer = new_writer(false);
    struct ring *lanes = writer.map.set->rings;

    (void)state;
    write_records(&writer, 1);
    lanes[0].holder = LIFE_UNKNOWN;
    write_records(&writer, 2);
    assert_int_equal(head_of(&writer.map, 1).count, 2);
    assert_int_equal(ring_reclaim(&writer.map, 0, life, head_of(&writer.map, 0).position), 0);

    /* No segment has this id, so the token's maker is dead. */
    lanes[0].holder = INT32_MAX;
    lanes[0].passes = 0;
    write_records(&writer, 1);
    assert_int_equal(head_of(&writer.map, 0).count, 2);

    /* Its own process holds all the others, and may be frozen, so it leaves the last. */
    lanes[0].holder = lanes[1].holder = lanes[2].holder = life;
    write_records(&writer, 1);
    assert_int_equal(head_of(&writer.map, LANES - 1).count, 0);
    assert_int_equal(lanes[0].lost, 1);
}

struct race {
    struct ring_writer writer;
    bool is_over;
    uint64_t records, damaged;
};

static void take_and_reclaim(struct race *race, uint32_t index, struct ring_mark *mark)
{
    const struct ring_map *map = &race->writer.map;
    struct ring_mark head;
    struct ring_run run;

    if (!ring_read_head(map, index, &head))
        return;
    for (; mark->position != head.position && ring_read_run(map, index, mark, &head, &run);
         *mark = run.end) {
        size_t letters = 0;

        for (size_t at = 0; at < run.size; at++)
            letters += run.bytes[at] == 'x';
        race->records += run.end.count - mark->count;
        race->damaged += letters < (run.end.count - mark->count) * PAYLOAD;
    }
    ring_release(map, index, mark->position);
    ring_reclaim(map, index, LIFE_UNKNOWN, mark->position);
}

static void *reclaim_without_rest(void *argument)
{
    struct race *race = argument;
    const uint32_t count = ring_count(&race->writer.map.geometry);
    AUTO_FREE struct ring_mark *marks = allocate(count, sizeof *marks);
    cpu_set_t all;

    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    for (bool is_last = false; !is_last;) {
        is_last = LOAD(&race->is_over, ACQUIRE);
        for (uint32_t index = 0; index < count; index++)
            take_and_reclaim(race, index, &marks[index]);
    }
    return NULL;
}

static void no_record_is_damaged_by_a_reclaim(void **state)
{
    (void)state;
    for (int has_cpu_rings = 0; has_cpu_rings < 2; has_cpu_rings++) {
        struct race race = {.writer = new_writer(has_cpu_rings)};
        uint64_t lost = 0;
        pthread_t drain;

        pthread_create(&drain, NULL, reclaim_without_rest, &race);
        for (int left = RACED_RECORDS; left; left -= 8) {
            write_records(&race.writer, 8);
            usleep(1);
        }
        STORE(&race.is_over, true, RELEASE);
        pthread_join(drain, NULL);
        for (uint32_t index = 0; index < ring_count(&race.writer.map.geometry); index++)
            lost += race.writer.map.set->rings[index].lost;
        assert_int_equal(race.damaged, 0);
        assert_int_equal(race.records + lost, RACED_RECORDS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_lanes_are_passed_only_while_their_holders_live),
        cmocka_unit_test(no_record_is_damaged_by_a_reclaim),
        cmocka_unit_test(a_block_that_may_be_opening_is_kept),
        cmocka_unit_test(writers_take_a_lane_while_a_killed_drain_bars_their_ring),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
