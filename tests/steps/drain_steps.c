/*
 * For each instruction, a drain is killed there and a successor finishes its work, while the ring
 * is refilled. The files must then hold every record once. Prints how many instructions were
 * reached.
 */
#include "ctf/packet.h"
#include "drain/drain.h"
#include "ring/feed.h"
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

static const struct ring_geometry geometry = {4096, 4, 1, 0, 0};
static struct catalog no_events;
static uintptr_t offset_tried;

static void fill(const struct ring_map *map, uint64_t *next)
{
    for (char record[RECORD_EXTENDED_HEADER + sizeof *next];; ++*next) {
        memcpy(&record[RECORD_EXTENDED_HEADER], next, sizeof *next);
        if (!ring_feed(map, 0, 0, *next + 1, &record[RECORD_EXTENDED_HEADER], sizeof *next))
            break;
    }
    ring_feed_lost(map, 0, LOST_EACH_TIME);
}

static void drain_once(const struct ring_map *map, struct store *store)
{
    struct output output = {.store = store, .prefix = "", .epoch = 1};
    struct trace *trace = trace_new("trace", &(struct ctf_trace){.name = ""});
    struct drain drain = {.group = {*map, &output, trace, 0, "c", .file_size = 9000},
                          .catalog = &no_events};

    drain_open(&drain, NULL, 0, 0);
    drain_flush(&drain);
    REQUIRE(!drain.failure);
    drain_close(&drain);
    trace_free(trace);
}

static void check_files(uint64_t records, uint64_t lost)
{
    struct ctf_packet packet = {0};
    uint64_t expected = 0, packets = 0;
    char record[RECORD_SIZE];

    for (int index = 0;; index++) {
        AUTO_FREE char *path = format_string("out/trace/c_0_%d", index);
        FILE *file = fopen(path, "r");

        if (!file)
            break;
        for (size_t got; (got = fread(&packet, 1, sizeof packet, file));) {
            REQUIRE(got == sizeof packet && packet.magic == CTF_PACKET_MAGIC);
            REQUIRE(packet.packet_seq_num == packets);
            packets++;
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

/* With `later`, the drain that is killed is itself a successor. Gives whether it was killed. */
static bool try_kill(struct store *store, bool later)
{
    void *memory = mmap(NULL, ring_set_size(&geometry), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct ring_map map = ring_map(memory, &geometry, false);
    uint64_t records = 0;
    int status;

    fill(&map, &records);
    if (later) {
        drain_once(&map, store);
        fill(&map, &records);
    }

    const pid_t child = fork();
    if (!child) {
        trap_set(&geometry, offset_tried, die);
        drain_once(&map, store);
        _exit(0);
    }
    waitpid(child, &status, 0);
    REQUIRE(!status || WTERMSIG(status) == SIGKILL);
    fill(&map, &records);
    drain_once(&map, store);
    check_files(records, (later ? 3 : 2) * LOST_EACH_TIME);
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
        reached += try_kill(store, false) + try_kill(store, true) > 0;
    }
    printf("%d\n", reached);
    return 0;
}
