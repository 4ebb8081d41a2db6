/*
 * For each instruction, a drain is killed there and a successor finishes its work, while the ring
 * is refilled. The files must then hold every record once. Prints how many instructions were
 * reached.
 */
#include "ctf/packet.h"
#include "session/conversion.h"
#include "session/drain/drain.h"
#include "shared/ring/feed.h"
#include "trap.h"

#include <sys/wait.h>

#define REQUIRE(condition)                                                                \
    do {                                                                                  \
        if (!(condition)) {                                                               \
            fprintf(stderr, "after a kill at %lx: %s\n", (long)offset_tried, #condition); \
            exit(1);                                                                      \
        }                                                                                 \
    } while (0)

enum {
    RECORD_SIZE = RECORD_COMPACT_HEADER + sizeof(uint64_t),
    LOST_EACH_TIME = 7,
};

static const struct ring_geometry geometry = {4096, 4, .cpu_count = 1};
static struct event_catalog no_events;
static uintptr_t offset_tried;
static bool is_compressed;

static void fill(const struct ring_map *map, uint64_t *next)
{
    for (char record[RECORD_EXTENDED_HEADER + sizeof *next];; ++*next) {
        memcpy(&record[RECORD_EXTENDED_HEADER], next, sizeof *next);
        if (!ring_feed(map, 0, 0, *next + 1, &record[RECORD_EXTENDED_HEADER], sizeof *next))
            break;
    }
    ring_feed_lost(map, 0, LOST_EACH_TIME);
}

struct opened_drain {
    struct drain_output output;
    struct drain drain;
};

static void open_drain(struct opened_drain *opened, const struct ring_map *map, struct store *store)
{
    struct trace_writer *trace =
        trace_new("trace", &(struct ctf_trace){.name = "", .is_compressed = is_compressed});

    opened->output = (struct drain_output){.store = store, .prefix = "", .epoch = 1};
    opened->drain = (struct drain){
        .group = {*map, &opened->output, trace, 0, "c", .file_size = 9000}, .catalog = &no_events};
    drain_open(&opened->drain, NULL, 0, 0);
}

/* The loss that comes after the last record takes a packet of its own. */
static void flush_and_close(struct drain *drain)
{
    drain_flush(drain);
    ring_feed_lost(&drain->group.map, 0, LOST_EACH_TIME);
    drain_flush(drain);
    REQUIRE(!drain->failure);
    drain_close(drain);
    trace_free(drain->group.trace);
}

static void drain_once(const struct ring_map *map, struct store *store)
{
    struct opened_drain opened;

    open_drain(&opened, map, store);
    flush_and_close(&opened.drain);
}

static void check_files(uint64_t records, uint64_t lost)
{
    struct ctf_packet packet = {0};
    uint64_t expected = 0, packets = 0;
    char record[RECORD_SIZE];

    if (is_compressed)
        REQUIRE(!convert_in_place(&(struct trace_conversion){0}, "out/trace"));
    for (int index = 0;; index++) {
        AUTO_FREE char *path = format_string("out/trace/c_0_%d", index);
        FILE *file = fopen(path, "r");

        if (!file)
            break;
        bool is_first = true, has_ended = false;
        for (size_t got; (got = fread(&packet, 1, sizeof packet, file));) {
            REQUIRE(got == sizeof packet && packet.magic == CTF_PACKET_MAGIC);
            REQUIRE(packet.packet_seq_num == packets);
            packets++;

            /* Trace Compass reads no further than an empty packet that is not the file's first. */
            const bool is_empty = packet.content_size == 8 * sizeof packet;
            REQUIRE(is_empty || !has_ended);
            has_ended = is_empty && !is_first;
            is_first = false;
            for (size_t at = sizeof packet; at < packet.content_size / 8; at += sizeof record) {
                REQUIRE(fread(record, sizeof record, 1, file) == 1);
                REQUIRE(memcmp(&record[RECORD_COMPACT_HEADER], &expected, sizeof expected) == 0);
                expected++;
            }
        }
        fclose(file);
    }
    REQUIRE(expected == records && packet.events_discarded == lost);
}

static void die(void)
{
    raise(SIGKILL);
}

/*
 * With `later`, the drain that is killed is itself a successor. With `by_standby`, its own is a
 * copy of it from before it began. Gives whether it was killed.
 */
static bool try_kill(struct store *store, bool later, bool by_standby)
{
    void *memory = mmap(NULL, ring_set_size(&geometry), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct ring_map map = ring_map(memory, &geometry, false);
    struct opened_drain standby;
    uint64_t records = 0;
    int status;

    fill(&map, &records);
    if (later) {
        drain_once(&map, store);
        fill(&map, &records);
    }

    if (by_standby)
        open_drain(&standby, &map, store);

    const pid_t child = fork();
    if (!child) {
        trap_set(&geometry, offset_tried, die);
        if (by_standby)
            flush_and_close(&standby.drain);
        else
            drain_once(&map, store);
        _exit(0);
    }
    waitpid(child, &status, 0);
    REQUIRE(!status || WTERMSIG(status) == SIGKILL);
    fill(&map, &records);
    if (by_standby) {
        trace_take_over(standby.drain.group.trace);
        drain_take_over(&standby.drain);
        flush_and_close(&standby.drain);
    } else {
        drain_once(&map, store);
    }
    check_files(records, map.set->rings[0].lost);
    error_warn(remove_tree("out/trace"));
    munmap(memory, ring_set_size(&geometry));
    return status;
}

int main(void)
{
    static uintptr_t offsets[MOST_OFFSETS];
    const size_t count = read_offsets(offsets);
    AUTO(store_close) struct store *store = NULL;
    int reached = 0;

    error_warn(folder_store_open("out", &store));
    for (size_t index = 0; index < count; index++) {
        offset_tried = offsets[index];
        reached += try_kill(store, false, false) + try_kill(store, true, false) +
                       try_kill(store, false, true) >
                   0;
        is_compressed = index % 4 == 0;
        if (is_compressed)
            try_kill(store, true, false);
        is_compressed = false;
    }
    printf("%d\n", reached);
    return 0;
}
