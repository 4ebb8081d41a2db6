#include "sources/kernel/counters.h"

#include "base/map.h"
#include "base/starts_with.h"
#include "shared/context/context.h"
#include "shared/ring/clock.h"
#include "shared/ring/layout.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    /* Each sample also holds a count for every twin, and each twin takes a file for each CPU. */
    MOST_TWINS = 256,
    RING_SIZE = 4 << 20,
    LARGEST_SAMPLE = 8 * (6 + CONFIG_MAX_CONTEXTS + MOST_TWINS),
    /* The samples on either side of a record among which its twin's is looked for. */
    REACH = 64,
    /* A sample this near to a record will do, whichever hit it came from. */
    NEAR_NS = 20000,
    /* A record may be read while its twin is still writing the sample. */
    PATIENCE_NS = 10000000,
    /* In place of a type: samples were lost here. */
    GAP = -1,
};

struct counter_reading {
    uint64_t time_ns;
    int32_t type;
    bool is_taken;
    uint64_t values[];
};

struct counter_group {
    VECTOR(int) files; /* of the counters; the first leads the twins too. None if the CPU is off */
    struct perf_event_mmap_page *ring;
    char *readings;
    size_t count, capacity;
    size_t next; /* the first that is not before the latest record */
};

struct perf_twin {
    uint16_t type;
    VECTOR(int) files;
};

struct cpu_counters {
    size_t count, stride;
    char *leader_name;
    uint64_t opened_at;
    VECTOR(struct counter_group) groups; /* one for each CPU */
    VECTOR(struct perf_twin) twins;
    struct map types;  /* from a twin's id in samples to its type, plus one */
    struct map orders; /* from a type to its enum twin_order */
};

static int open_event(struct perf_event_attr attributes, int cpu, int leader)
{
    attributes.size = sizeof attributes;
    attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.pinned = leader < 0;
    return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

/* Sets -1 for a CPU that is offline. */
static struct error *open_counter(const char *name, int cpu, int leader, int *file)
{
    AUTO_FREE char *of_thread = format_string("perf:thread:%s", name + strlen(CPU_COUNTER_PREFIX));
    struct context_spec spec;
    AUTO(error_free) struct error *unknown = context_parse(of_thread, &spec);

    *file = -1;
    if (unknown)
        return error_remedy(error_new("No kernel context is called `%s`", name),
                            "`sillage add-context --list` shows the names.");
    *file = open_event((struct perf_event_attr){spec.perf_type, .config = spec.perf_config}, cpu,
                       leader);
    if (*file >= 0 || errno == ENODEV)
        return NULL;
    if (errno != ENOENT && errno != EOPNOTSUPP && errno != EINVAL)
        return error_system(errno, "Cannot open the perf counter `%s`", name);
    return error_remedy(error_new("This machine has no perf counter `%s`%s", name,
                                  leader < 0 ? "" : " beside the channel's others"),
                        "Software counters, such as " CPU_COUNTER_PREFIX
                        "page-fault, need no hardware.");
}

struct error *cpu_counter_check(const char *name)
{
    AUTO_CLOSE int file = -1;

    return open_counter(name, sched_getcpu(), -1, &file);
}

static size_t mapping_size(void)
{
    return sysconf(_SC_PAGESIZE) + RING_SIZE;
}

static struct error *open_group(struct counter_group *group, const struct channel_config *channel,
                                int cpu)
{
    VECTOR_FOR_EACH(name, &channel->contexts) {
        int file;

        if (!starts_with(*name, CPU_COUNTER_PREFIX))
            continue;
        TRY(open_counter(*name, cpu, group->files.count ? *group->files.items : -1, &file));
        if (file < 0)
            return NULL;
        *VECTOR_ADD(&group->files) = file;
    }

    void *ring =
        mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, *group->files.items, 0);

    if (ring == MAP_FAILED)
        return error_system(errno, "Cannot map the perf counters of CPU %d", cpu);
    group->ring = ring;
    return NULL;
}

size_t cpu_counters_in(const struct channel_config *channel)
{
    size_t count = 0;

    VECTOR_FOR_EACH(name, &channel->contexts)
        count += starts_with(*name, CPU_COUNTER_PREFIX);
    return count;
}

struct error *cpu_counters_open(const struct channel_config *channel, unsigned cpu_count,
                                struct cpu_counters **opened)
{
    const size_t count = cpu_counters_in(channel);

    *opened = NULL;
    if (!count)
        return NULL;

    struct cpu_counters *counters = *opened = NEW(struct cpu_counters);

    counters->count = count;
    VECTOR_FOR_EACH(name, &channel->contexts)
        if (!counters->leader_name && starts_with(*name, CPU_COUNTER_PREFIX))
            counters->leader_name = copy_string(*name);
    counters->stride = sizeof(struct counter_reading) + count * sizeof(uint64_t);
    for (unsigned cpu = 0; cpu < cpu_count; cpu++)
        TRY(open_group(VECTOR_ADD(&counters->groups), channel, (int)cpu));
    return NULL;
}

void cpu_counters_unwatch(struct cpu_counters *counters, uint16_t type)
{
    for (size_t index = counters->twins.count; index--;) {
        struct perf_twin *twin = &counters->twins.items[index];

        if (twin->type != type)
            continue;
        VECTOR_FOR_EACH(file, &twin->files)
            close(*file);
        VECTOR_FREE(&twin->files);
        VECTOR_REMOVE(&counters->twins, index);
    }
}

void cpu_counters_close(struct cpu_counters *counters)
{
    if (!counters)
        return;
    while (counters->twins.count)
        cpu_counters_unwatch(counters, counters->twins.items->type);
    VECTOR_FOR_EACH(group, &counters->groups) {
        if (group->ring)
            munmap(group->ring, mapping_size());
        VECTOR_FOR_EACH(file, &group->files)
            close(*file);
        VECTOR_FREE(&group->files);
        free(group->readings);
    }
    VECTOR_FREE(&counters->groups);
    VECTOR_FREE(&counters->twins);
    map_free(&counters->types);
    map_free(&counters->orders);
    free(counters->leader_name);
    free(counters);
}

/*
 * From Linux 6.12, a new member may restart only the groups of its own kind, so a twin would never
 * run under a software counter. A member of the leader's kind starts it, and loses no count.
 */
static void restart_group(const struct cpu_counters *counters, int cpu, int leader)
{
    AUTO_CLOSE int member = -1;

    error_free(open_counter(counters->leader_name, cpu, leader, &member));
}

/* With PERF_SAMPLE_PERIOD, a tracepoint that counts more than one still gives a single sample. */
static int open_twin(struct cpu_counters *counters, struct perf_twin *twin, uint16_t origin,
                     int cpu)
{
    const int leader = *counters->groups.items[cpu].files.items;
    const struct perf_event_attr attributes = {
        PERF_TYPE_TRACEPOINT,
        .config = origin,
        .sample_period = 1,
        .sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ,
        .read_format = PERF_FORMAT_GROUP,
    };
    const int file = open_event(attributes, cpu, leader);
    uint64_t id;

    if (file < 0)
        return errno;
    *VECTOR_ADD(&twin->files) = file;
    if (ioctl(file, PERF_EVENT_IOC_ID, &id) != 0 ||
        ioctl(file, PERF_EVENT_IOC_SET_OUTPUT, leader) != 0)
        return errno;
    map_set(&counters->types, id, twin->type + 1);
    restart_group(counters, cpu, leader);
    return 0;
}

static struct error *watch_type(struct cpu_counters *counters, uint16_t type, uint16_t origin,
                                enum twin_order order)
{
    VECTOR_FOR_EACH(twin, &counters->twins)
        if (twin->type == type)
            return NULL;
    if (counters->twins.count == MOST_TWINS)
        return error_remedy(
            error_new("A channel with perf counters takes at most %d kinds of event", MOST_TWINS),
            "Give the counters to a channel of their own, with fewer events.");

    struct perf_twin *twin = VECTOR_ADD(&counters->twins);

    twin->type = type;
    for (size_t cpu = 0; cpu < counters->groups.count; cpu++) {
        const int number =
            counters->groups.items[cpu].ring ? open_twin(counters, twin, origin, (int)cpu) : 0;

        /* The kernel lets nobody sample the few tracepoints that sampling itself passes. */
        if (number && number != EPERM) {
            cpu_counters_unwatch(counters, type);
            return error_system(number, "Cannot read perf counters at an event");
        }
    }
    map_set(&counters->orders, type, order);
    counters->opened_at = counters->opened_at ?: monotonic_now();
    return NULL;
}

struct error *cpu_counters_watch(struct cpu_counters *counters, const selection_vector *selection)
{
    VECTOR_FOR_EACH(event, selection)
        if (event->directory && event->shown)
            TRY(watch_type(counters, event->layout.type, event->twin,
                           order_of_new_twin(selection, event)));
    return NULL;
}

static struct counter_reading *reading_at(const struct cpu_counters *counters,
                                          const struct counter_group *group, size_t index)
{
    return (struct counter_reading *)(group->readings + index * counters->stride);
}

static struct counter_reading *add_reading(const struct cpu_counters *counters,
                                           struct counter_group *group, int32_t type)
{
    if (group->count == group->capacity) {
        group->capacity = 2 * group->capacity + REACH;
        group->readings = reallocate(group->readings, group->capacity, counters->stride);
    }

    struct counter_reading *reading = reading_at(counters, group, group->count++);

    *reading = (struct counter_reading){.type = type};
    if (group->count > 1)
        reading->time_ns = reading_at(counters, group, group->count - 2)->time_ns;
    return reading;
}

/* Records are whole words, and may wrap at any of them. */
static uint64_t word_at(const struct perf_event_mmap_page *ring, uint64_t record, size_t index)
{
    const uint64_t *words = (const uint64_t *)((const char *)ring + ring->data_offset);

    return words[(record / 8 + index) % (RING_SIZE / 8)];
}

static void fetch_samples(const struct cpu_counters *counters, struct counter_group *group)
{
    enum {
        ID = 1,
        TIME,
        PERIOD,
        VALUE_COUNT,
        VALUES
    };
    struct perf_event_mmap_page *ring = group->ring;
    const uint64_t head = LOAD(&ring->data_head, ACQUIRE), tail = ring->data_tail;
    struct perf_event_header header;

    for (uint64_t at = tail; at < head; at += header.size) {
        memcpy(&header, &(uint64_t){word_at(ring, at, 0)}, sizeof header);
        if (header.type != PERF_RECORD_SAMPLE) {
            add_reading(counters, group, GAP);
            continue;
        }

        struct counter_reading *reading = add_reading(
            counters, group, (int32_t)map_get(&counters->types, word_at(ring, at, ID)) - 1);

        reading->time_ns = word_at(ring, at, TIME);
        for (size_t index = 0; index < counters->count; index++)
            reading->values[index] = word_at(ring, at, VALUES + index);
    }
    /* The kernel tells of a loss only with the next sample that finds room. */
    if (head - tail + LARGEST_SAMPLE > RING_SIZE)
        add_reading(counters, group, GAP);
    STORE(&ring->data_tail, head, RELEASE);
}

static void seek(const struct cpu_counters *counters, struct counter_group *group, uint64_t time_ns)
{
    while (group->next && reading_at(counters, group, group->next - 1)->time_ns >= time_ns)
        group->next--;
    while (group->next < group->count &&
           reading_at(counters, group, group->next)->time_ns < time_ns)
        group->next++;
}

/* The first of that type from `index` on, in steps of 1 or -1. NULL if a gap comes first. */
static struct counter_reading *find_reading(const struct cpu_counters *counters,
                                            const struct counter_group *group, size_t index,
                                            int step, uint16_t type)
{
    for (int left = REACH; left-- && index < group->count; index += step) {
        struct counter_reading *reading = reading_at(counters, group, index);

        if (reading->type == type || reading->type == GAP)
            return reading->type == GAP ? NULL : reading;
    }
    return NULL;
}

static bool is_in_gap(const struct cpu_counters *counters, const struct counter_group *group)
{
    return group->next && reading_at(counters, group, group->next - 1)->type == GAP;
}

const uint64_t *cpu_counters_at(struct cpu_counters *counters, unsigned cpu, uint16_t type,
                                uint64_t time_ns)
{
    struct counter_group *group = &counters->groups.items[cpu];
    const enum twin_order order = map_get(&counters->orders, type);
    struct counter_reading *before, *after;

    /* Records that an earlier daemon left are older than every sample. */
    if (!group->ring || time_ns < counters->opened_at)
        return NULL;
    for (;; usleep(100)) {
        const bool is_late = monotonic_now() > time_ns + PATIENCE_NS;

        fetch_samples(counters, group);
        seek(counters, group, time_ns + (order == TWIN_BEFORE));
        before = find_reading(counters, group, group->next - 1, -1, type);
        after = find_reading(counters, group, group->next, 1, type);

        struct counter_reading *own = order == TWIN_BEFORE  ? before
                                      : order == TWIN_AFTER ? after
                                                            : NULL;
        if (own && !own->is_taken) {
            own->is_taken = true;
            return own->values;
        }
        if (after || is_late ||
            (order != TWIN_AFTER && before && !before->is_taken &&
             time_ns - before->time_ns < NEAR_NS))
            break;
    }

    const uint64_t back = before ? time_ns - before->time_ns : UINT64_MAX;
    const uint64_t forward = after ? after->time_ns - time_ns : UINT64_MAX;
    struct counter_reading *nearest = back <= forward ? before : after;

    if (!nearest || (MIN(back, forward) > NEAR_NS &&
                     (is_in_gap(counters, group) || (!after && before->is_taken))))
        return NULL;
    nearest->is_taken = true;
    return nearest->values;
}

void cpu_counters_pass(struct cpu_counters *counters, uint64_t time_ns)
{
    VECTOR_FOR_EACH(group, &counters->groups) {
        if (!group->ring)
            continue;
        fetch_samples(counters, group);
        seek(counters, group, time_ns);
        if (group->next <= REACH)
            continue;

        const size_t done = group->next - REACH;

        group->count -= done;
        group->next -= done;
        memmove(group->readings, reading_at(counters, group, done),
                group->count * counters->stride);
    }
}
