/*
 * Everything that a tracer reads from memory which programs can write: a buffer and a registry.
 * Both start out valid, and the input is a series of stores into them.
 */
#include "fuzz.h"
#include "session/drain/snapshot.h"
#include "session/engine/engine.h"
#include "session/engine/idle_rules.h"
#include "shared/ring/feed.h"

#include <sys/mman.h>

struct store_order {
    uint8_t region;
    uint8_t size;
    uint16_t offset;
    uint8_t bytes[8];
};

struct region {
    void *start;
    size_t size;
};

static const struct ring_geometry geometry = {4096, 4, .cpu_count = 1, .lane_count = 1};

/* Reads every byte, so that AddressSanitizer checks the bounds. */
static struct error *swallow(struct store *store, const char *path, uint64_t offset,
                             const struct iovec *parts, int part_count)
{
    (void)store, (void)path, (void)offset;
    while (part_count--)
        free(copy_bytes(parts[part_count].iov_base, parts[part_count].iov_len));
    return NULL;
}

static uint64_t some_size(struct store *store, const char *path)
{
    (void)store;
    return strstr(path, "metadata") ? 0 : 100;
}

static struct error *cut_nothing(struct store *store, const char *path, uint64_t size)
{
    (void)store, (void)path, (void)size;
    return NULL;
}

static void add_events(struct event_catalog *catalog)
{
    static const struct sillage_enumerator labels[] = {{"one", 1, 1}, {"many", 2, 9}};
    static const struct sillage_field fields[] = {
        {.name = "kind", .type = SILLAGE_TYPE_SIGNED, .size = 4, .count = 2, .enumerators = labels},
        {.name = "text", .type = SILLAGE_TYPE_STRING},
        {"list", SILLAGE_TYPE_FLOAT, 8, SILLAGE_SHAPE_SEQUENCE, .length_size = 2},
    };

    for (size_t count = 0; count <= COUNT_OF(fields); count++) {
        const struct sillage_description event = {sizeof event, 6, count, "a:b", fields, "uri"};

        catalog_add(catalog, &event, count % 2, NULL, NULL);
    }
}

static void apply(const uint8_t *data, size_t size, const struct region *regions, size_t count)
{
    for (struct store_order order; size >= sizeof order; size -= sizeof order) {
        memcpy(&order, data, sizeof order);
        data += sizeof order;

        const struct region *region = &regions[order.region % count];
        memcpy((char *)region->start + order.offset % (region->size - sizeof order.bytes + 1),
               order.bytes, 1 + order.size % sizeof order.bytes);
    }
}

static void read_buffer(const struct ring_map *map, const struct event_catalog *catalog)
{
    static const struct store_kind kind = {
        .append = swallow, .size = some_size, .truncate = cut_nothing};
    static const struct sillage_field context = {"vtid", SILLAGE_TYPE_SIGNED, .size = 4};
    struct drain_output output = {.store = &(struct store){&kind}, .prefix = "", .epoch = 1};
    struct trace_writer *trace = trace_new("trace", &(struct ctf_trace){.name = ""});
    struct drain drain = {.group = {*map, &output, trace, .channel = "c"}, .catalog = catalog};
    struct snapshot snapshot;

    trace_set_class(trace, 0, (struct ctf_stream_traits){.may_wait = true}, &context, 1, 0);
    drain_open(&drain, NULL, 0, 0);
    drain_count(&drain, &(struct stream_totals){0});
    snapshot_take(&snapshot, &drain, 3);
    error_free(snapshot_write(&snapshot, trace, &output));
    snapshot_free(&snapshot);
    drain_flush(&drain);
    drain_clear(&drain);
    drain_close(&drain);
    trace_free(trace);
}

static void ignore_program(void *data, pid_t pid, const description_vector *events)
{
    (void)data, (void)pid, (void)events;
}

static void read_registry(struct registry *registry)
{
    struct channel_config channel = channel_config_default(SESSION_NORMAL, DOMAIN_USER, false);
    struct rule_config rule = {.name = "a:c", .enabled = true};
    struct session_config config = {.name = "s", .channels = {&channel, 1, 1}};
    struct ipc_namespace *ipc =
        &(struct ipc_namespace){segment_table_own(), .bell = &(struct bell){0}};
    struct known_registry known = {.registry = registry, .ipc = ipc, .segment = -1};
    struct engine engine = {recording_policy, .namespaces = {&ipc, 1, 1},
                            .registries = {&known, 1, 1}, .alarm = -1};
    struct session_report report = {0};

    channel.name = "c";
    *VECTOR_ADD(&channel.rules) = rule;

    struct session *session = session_new(&engine, session_config_copy(&config));
    *VECTOR_ADD(&engine.sessions) = session;
    session->state.is_active = true;
    session->state.channels.items[0].serial = 1;
    engine_list_programs(&engine, ignore_program, NULL);
    engine_census(&engine);
    find_idle_rules(session, &report);
    session_report_free(&report);
    session_free(session);
    VECTOR_FREE(&engine.sessions);
    VECTOR_FREE(&channel.rules);
    string_vector_free(&engine.invalid_events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The rings are on the heap, where an access beyond them is caught. */
    AUTO_FREE void *rings = aligned_alloc(64, ring_set_size(&geometry));
    const struct ring_map map =
        ring_map(memset(rings, 0, ring_set_size(&geometry)), &geometry, size % 2);
    struct registry *registry =
        mmap(NULL, sizeof *registry, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct region regions[] = {
        {&map.set->rings[0], 40},
        {map.set->rings[0].drain_notes, sizeof map.set->rings[0].drain_notes},
        {map.set, (char *)map.notes - (char *)map.set},
        {map.notes, 8 * sizeof *map.notes},
        {&registry->catalog, 64},
        {registry->catalog.heap, 512},
        {&registry->changes, 16},
        {registry->troubles, 2 * sizeof *registry->troubles},
        {registry->programs, 16},
    };
    char record[RECORD_EXTENDED_HEADER + 500] = {0};

    for (uint64_t time = 0; time < 60; time++)
        ring_feed(&map, 0, 0, time, &record[RECORD_EXTENDED_HEADER], 500);
    add_events(&registry->catalog);
    registry->trouble_count = 1;
    registry->troubles[0] =
        (struct trouble){.sequence = 1, .kind = TROUBLE_TOO_LARGE, .channel = 1};
    apply(data, size, regions, COUNT_OF(regions));
    read_buffer(&map, &registry->catalog);
    read_registry(registry);
    munmap(registry, sizeof *registry);
    return 0;
}
