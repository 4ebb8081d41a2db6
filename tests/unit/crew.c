/* Many rings and threads on a store that checks each call, whatever CPUs the machine has. */
#include "ctf/packet.h"
#include "session/drain/drain.h"
#include "session/drain/next_pages.h"
#include "shared/ring/clock.h"
#include "shared/ring/feed.h"
#include "shared/ring/pages.h"

#include "unit.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    RINGS = 12,
    MOST_HELPERS = 5,
    PAYLOAD = 1000,
    RECORD_SIZE = RECORD_COMPACT_HEADER + PAYLOAD,
};

/* cmocka's assertions are for the main thread alone. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%d: %s\n", __LINE__, #condition), abort()))
#define AWAIT(condition) \
    while (!(condition)) \
    usleep(200)

static struct event_catalog no_events;

static struct rig {
    struct drain_output output;
    struct drain drain;
    uint64_t fed[RINGS];
    atomic_ulong stored[RINGS];
    atomic_bool is_being_stored[RINGS];
    _Atomic uint64_t declared_epoch;
    atomic_int packets_under_way, most_at_once;

    atomic_int company; /* each packet waits until so many have been under way at once */
    atomic_bool hangs_a_helper;
    atomic_int hung_ring; /* plus 1 */
    atomic_bool is_paused;
    atomic_int rotations;
} rig;

static void hold_up(uint32_t ring)
{
    const int at_once = ++rig.packets_under_way;

    for (int most = rig.most_at_once;
         at_once > most && !atomic_compare_exchange_weak(&rig.most_at_once, &most, at_once);) {
    }
    AWAIT(rig.most_at_once >= rig.company);
    if (rig.hangs_a_helper && !pthread_equal(pthread_self(), rig.drain.crew.leader) &&
        atomic_exchange(&rig.hangs_a_helper, false)) {
        rig.hung_ring = (int)ring + 1;
        AWAIT(!rig.hung_ring);
    }
    usleep(500);
    rig.packets_under_way--;
}

static struct error *check_append(struct store *store, const char *path, uint64_t offset,
                                  const struct iovec *parts, int part_count)
{
    (void)store, (void)offset;
    if (strstr(path, "metadata")) {
        usleep(1000);
        rig.declared_epoch = rig.output.epoch;
    }
    if (part_count < 2)
        return NULL;

    const uint32_t ring = ((const struct ctf_packet *)parts->iov_base)->stream_instance_id;
    REQUIRE(rig.declared_epoch == rig.output.epoch);
    REQUIRE(!atomic_exchange(&rig.is_being_stored[ring], true));
    hold_up(ring);
    for (size_t at = RECORD_COMPACT_HEADER; at < parts[1].iov_len; at += RECORD_SIZE) {
        const uint64_t expected = rig.stored[ring]++;

        REQUIRE(memcmp((char *)parts[1].iov_base + at, &expected, sizeof expected) == 0);
    }
    rig.is_being_stored[ring] = false;
    return NULL;
}

static uint64_t no_size(struct store *store, const char *path)
{
    (void)store, (void)path;
    return 0;
}

static void *map_zeros(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                0);
}

static void open_rig(uint32_t block_size, uint64_t switch_period_ns)
{
    static const struct store_kind kind = {.append = check_append, .size = no_size};
    static struct store store = {&kind};
    const struct ring_geometry geometry = {block_size, 8, .cpu_count = RINGS};
    const size_t size = ring_set_size(&geometry);

    rig = (struct rig){
        .output = {.store = &store, .prefix = "", .epoch = 1},
        .drain = {.group = {.map = ring_map(map_zeros(size), &geometry, false),
                            .output = &rig.output,
                            .trace = trace_new("trace", &(struct ctf_trace){.name = ""}),
                            .channel = "c"},
                  .catalog = &no_events,
                  .switch_period_ns = switch_period_ns,
                  .most_helpers = MOST_HELPERS}};
    drain_open(&rig.drain, NULL, 0, 0);
}

static void close_rig(void)
{
    drain_halt(&rig.drain);
    assert_int_equal(rig.output.helpers, 0);
    assert_true(drain_flush(&rig.drain));
    for (int ring = 0; ring < RINGS; ring++)
        assert_int_equal(rig.stored[ring], rig.fed[ring]);
    assert_true(rig.most_at_once <= 1 + MOST_HELPERS);
    drain_close(&rig.drain);
    trace_free(rig.drain.group.trace);
    munmap(rig.drain.group.map.set, ring_set_size(&rig.drain.group.map.geometry));
}

static bool feed(uint32_t ring)
{
    char record[RECORD_EXTENDED_HEADER + PAYLOAD] = {0};

    memcpy(&record[RECORD_EXTENDED_HEADER], &rig.fed[ring], sizeof *rig.fed);
    if (!ring_feed(&rig.drain.group.map, ring, 0, 10 * (rig.fed[ring] + 1),
                   &record[RECORD_EXTENDED_HEADER], PAYLOAD))
        return false;
    rig.fed[ring]++;
    return true;
}

static void fill_rings(void)
{
    for (uint32_t ring = 0; ring < RINGS; ring++) {
        for (int most = 1000; most-- && feed(ring);) {
        }
    }
}

static uint32_t helpers(void)
{
    return LOAD(&rig.output.helpers, RELAXED);
}

TEST(helpers_come_with_the_load_up_to_their_limit_and_go_with_it)
{
    open_rig(4096, 0);
    assert_null(drain_start(&rig.drain));
    AWAIT((fill_rings(), rig.most_at_once == 1 + MOST_HELPERS));
    AWAIT(!helpers());
    /* No block was left behind by a helper that went. The head's block has four records at most. */
    for (int ring = 0; ring < RINGS; ring++)
        AWAIT(rig.stored[ring] + 4 >= rig.fed[ring]);
    close_rig();
}

TEST(one_busy_ring_gets_no_helper)
{
    open_rig(4096, 0);
    assert_null(drain_start(&rig.drain));
    while (rig.fed[3] < 400) {
        AWAIT(feed(3));
        assert_int_equal(helpers(), 0);
    }
    close_rig();
}

static void *pause_once(void *unused)
{
    drain_pause(&rig.drain);
    REQUIRE(!rig.hung_ring);
    drain_resume(&rig.drain);
    return unused;
}

static void pass_blocks_through(uint32_t ring)
{
    const uint64_t goal = rig.fed[ring] + 100;

    AWAIT((feed(ring), rig.stored[ring] >= goal));
}

TEST(a_turn_that_hangs_is_a_stall_however_well_the_others_do)
{
    pthread_t pauser;

    open_rig(4096, 0);
    assert_null(drain_start(&rig.drain));
    rig.hangs_a_helper = true;
    AWAIT((fill_rings(), rig.hung_ring));

    const uint64_t *progress = &rig.drain.group.map.set->drain_progress;
    const uint64_t hung_by = monotonic_now();
    const uint32_t other = rig.hung_ring % RINGS;

    pass_blocks_through(other);
    assert_true(LOAD(progress, RELAXED) <= hung_by);
    pthread_create(&pauser, NULL, pause_once, NULL);
    usleep(10000);
    rig.hung_ring = 0;
    pthread_join(pauser, NULL);
    AWAIT((feed(other), LOAD(progress, RELAXED) > hung_by));
    close_rig();
}

/* Whenever its naps end, the leader must be rung again, or the last blocks would wait for ever. */
TEST(a_large_ring_is_emptied_after_each_burst)
{
    open_rig(1 << 20, 0);
    assert_null(drain_start(&rig.drain));
    for (int burst = 0; burst < 3; burst++) {
        for (int records = 5000; records--;)
            AWAIT(feed(0));
        AWAIT(rig.stored[0] + (1 << 20) / RECORD_SIZE >= rig.fed[0]);
        AWAIT(LOAD(&rig.drain.group.map.set->drain_asleep, RELAXED));
    }
    close_rig();
}

TEST(a_flush_empties_heavy_rings_side_by_side)
{
    open_rig(64 << 10, 0);
    fill_rings();
    rig.company = 1 + MOST_HELPERS;
    close_rig();
}

TEST(the_switch_timer_reaches_every_ring)
{
    open_rig(4096, 1000000);
    assert_null(drain_start(&rig.drain));
    for (int round = 0; round < 3; round++) {
        fill_rings();
        for (int ring = 0; ring < RINGS; ring++)
            AWAIT(rig.stored[ring] == rig.fed[ring]);
    }
    close_rig();
}

static void *rotate_often(void *unused)
{
    for (int rotations = 5; rotations--; rig.rotations++) {
        AWAIT(rig.packets_under_way > 1);
        drain_pause(&rig.drain);
        REQUIRE(!atomic_exchange(&rig.is_paused, true) && !rig.packets_under_way);
        REQUIRE(drain_flush(&rig.drain));
        rig.output.epoch++;
        rig.is_paused = false;
        drain_resume(&rig.drain);
    }
    return unused;
}

TEST(each_chunk_has_its_metadata_before_any_threads_packet)
{
    pthread_t rotators[2];

    open_rig(4096, 3000000);
    assert_null(drain_start(&rig.drain));
    for (int index = 0; index < 2; index++)
        pthread_create(&rotators[index], NULL, rotate_often, NULL);
    AWAIT((fill_rings(), rig.rotations == 10));
    for (int index = 0; index < 2; index++)
        pthread_join(rotators[index], NULL);
    close_rig();
}

/* Last, as it binds the thread to a CPU. */
TEST(pages_are_made_one_block_ahead_and_on_the_first_lap_only)
{
    const uint32_t cpu = sched_getcpu();
    const uint64_t block = 4 << 20;
    const struct ring_geometry geometry = {block, 4, .cpu_count = cpu + 1};
    const struct ring_map map = ring_map(map_zeros(ring_set_size(&geometry)), &geometry, false);
    cpu_set_t only = {0};
    uint64_t made = 0;

    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    madvise(map.set, ring_set_size(&geometry), MADV_NOHUGEPAGE);
    next_pages_make(&map, cpu, map.ring_size + block, &made);
    assert_int_equal(ring_resident(&map, cpu), 0);
    for (int turn = 0; turn < 10; turn++)
        next_pages_make(&map, cpu, block, &made);
    assert_int_equal(ring_resident(&map, cpu), 2 * block - block / 4);
    munmap(map.set, ring_set_size(&geometry));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(helpers_come_with_the_load_up_to_their_limit_and_go_with_it),
        cmocka_unit_test(one_busy_ring_gets_no_helper),
        cmocka_unit_test(a_turn_that_hangs_is_a_stall_however_well_the_others_do),
        cmocka_unit_test(a_large_ring_is_emptied_after_each_burst),
        cmocka_unit_test(a_flush_empties_heavy_rings_side_by_side),
        cmocka_unit_test(the_switch_timer_reaches_every_ring),
        cmocka_unit_test(each_chunk_has_its_metadata_before_any_threads_packet),
        cmocka_unit_test(pages_are_made_one_block_ahead_and_on_the_first_lap_only),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
