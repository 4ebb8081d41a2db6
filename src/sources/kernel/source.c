/* The life of one kernel channel: its instance, the events that are on in it, and its thread. */
#include "sources/kernel/kernel.h"

#include "base/hash.h"
#include "base/map.h"
#include "shared/context/context.h"
#include "shared/ring/clock.h"
#include "sources/feeder.h"
#include "sources/kernel/page_reader.h"
#include "sources/kernel/probes.h"
#include "sources/kernel/selection.h"
#include "sources/kernel/statedump.h"
#include "sources/kernel/tracefs.h"
#include "sources/kernel/tracking.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

enum {
    /* The kernel's buffer only bridges the time until the feeder runs. The ring keeps the rest. */
    LARGEST_KERNEL_BUFFER = 32 << 20,
    LONGEST_WAIT_MS = 100,
    /* Samples of counters pass no filter, and those of stacks are large, so they pile up sooner. */
    LONGEST_WAIT_WITH_SAMPLES_MS = 10,
};

/* An event whose files in the instance were written. */
struct switched_event {
    char *directory;
    char *filter; /* "0", which is the kernel's way of saying none, or NULL if unknown */
    uint16_t type;
    bool on, wanted;
};

struct kernel_source {
    struct tracefs_instance instance;
    char *state_path; /* or NULL */
    unsigned cpu_count;
    int wait_ms;
    int stop_signal;
    pthread_t feeder;
    bool feeding, stopped;

    /* Whoever waits for the lock holds the queue, so a busy feeder cannot starve a command. */
    pthread_mutex_t queue, lock;
    struct transcoder transcoder;
    struct page_reader *reader;
    struct kernel_tracking tracking;
    struct statedump statedump;
    VECTOR(struct switched_event) switches;
    struct map switch_places; /* from the hash of a directory to its index, plus one */
};

static void kernel_source_lock(void *self)
{
    struct kernel_source *source = self;

    pthread_mutex_lock(&source->queue);
    pthread_mutex_lock(&source->lock);
    pthread_mutex_unlock(&source->queue);
}

static void kernel_source_unlock(void *self)
{
    struct kernel_source *source = self;

    pthread_mutex_unlock(&source->lock);
}

static struct switched_event *find_switch(struct kernel_source *source, const char *directory)
{
    const uint64_t key = hash_bytes(directory, strlen(directory));

    if (!map_get(&source->switch_places, key)) {
        *VECTOR_ADD(&source->switches) = (struct switched_event){
            .directory = copy_string(directory),
            .filter = copy_string("0"),
        };
        map_set(&source->switch_places, key, source->switches.count);
    }
    return &source->switches.items[map_get(&source->switch_places, key) - 1];
}

static struct error *set_event_file(struct kernel_source *source, struct switched_event *event,
                                    const char *file, const char *text)
{
    AUTO_FREE char *path = format_string("events/%s/%s", event->directory, file);

    return tracefs_set(source->instance.directory, path, text);
}

static struct error *turn_on(struct kernel_source *source, struct selected_event *selected)
{
    struct switched_event *event = find_switch(source, selected->directory);
    struct transcoding *transcoding = source->transcoder.by_type[selected->layout.type];
    const char *filter = selected->shown && !selected->unfiltered ? selected->filter.data : "0";

    if (!transcoding || strcmp(transcoding->name, selected->name) != 0)
        transcoding = transcoder_add(&source->transcoder, selected->name, &selected->layout);
    transcoding->shown = false;
    if (selected->shown)
        TRY(transcoder_show(&source->transcoder, transcoding));
    event->type = transcoding->layout.type;
    if (!event->filter || strcmp(event->filter, filter) != 0) {
        free(TAKE(event->filter));
        TRY(set_event_file(source, event, "filter", filter));
        event->filter = copy_string(filter);
    }
    if (!event->on)
        TRY(error_prefix(set_event_file(source, event, "enable", "1"), "Cannot record `%s`",
                         selected->name));
    event->on = true;
    return NULL;
}

static struct error *follow_with_stacks(struct kernel_source *source, selection_vector *selection)
{
    AUTO_IDS id_vector tids = {0};

    if (source->tracking.restricted)
        tracking_list(&source->tracking, source->instance.directory, &tids);
    return user_stacks_follow(source->transcoder.stacks, source->instance.root, selection,
                              source->tracking.restricted ? &tids : NULL);
}

/* No event is ever on while the list of threads lets more through than the trackers do. */
static struct error *apply_selection(struct kernel_source *source, selection_vector *selection,
                                     const struct tracker_config *trackers)
{
    VECTOR_FOR_EACH(event, &source->switches)
        event->wanted = false;
    VECTOR_FOR_EACH(selected, selection)
        if (selected->directory && (selected->shown || selected->needed))
            find_switch(source, selected->directory)->wanted = true;
    VECTOR_FOR_EACH(event, &source->switches) {
        if (event->on && !event->wanted) {
            /* This fails only for an event that went with its module. */
            error_free(set_event_file(source, event, "enable", "0"));
            event->on = false;
            if (source->transcoder.counters)
                cpu_counters_unwatch(source->transcoder.counters, event->type);
        }
    }
    TRY(tracking_apply(&source->tracking, source->instance.directory, trackers));
    VECTOR_FOR_EACH(selected, selection)
        selected->was_on = selected->directory && (find_switch(source, selected->directory)->on ||
                                                   (source->instance.adopted && !source->feeding));
    if (source->transcoder.stacks)
        TRY(follow_with_stacks(source, selection));
    if (source->transcoder.counters)
        TRY(cpu_counters_watch(source->transcoder.counters, selection));

    source->statedump = (struct statedump){0};
    VECTOR_FOR_EACH(selected, selection) {
        if (selected->directory && (selected->shown || selected->needed))
            TRY(turn_on(source, selected));
        else if (selected->shown)
            TRY(statedump_want(&source->statedump, &source->transcoder.sink, selected->name));
    }
    return NULL;
}

static struct error *kernel_source_apply(void *self, const struct channel_config *channel,
                                         const struct tracker_config *trackers)
{
    struct kernel_source *source = self;
    __attribute__((cleanup(selection_free))) selection_vector selection = {0};

    if (channel->enabled && !tracker_excludes_all(trackers))
        TRY(selection_make(&source->instance, channel, source->transcoder.contexts, &selection));
    kernel_source_lock(source);
    if (source->feeding)
        page_reader_read_until(source->reader, monotonic_now());

    struct error *error = apply_selection(source, &selection, trackers);

    kernel_source_unlock(source);
    return error;
}

static void kernel_source_flush(void *self)
{
    struct kernel_source *source = self;

    kernel_source_lock(source);
    if (!source->stopped)
        page_reader_read_until(source->reader, monotonic_now());
    kernel_source_unlock(source);
}

/* While nothing was transcoded yet, what is read of the threads also starts their table. */
static void dump_state(struct kernel_source *source, bool first)
{
    AUTO_IDS id_vector tids = {0};
    VECTOR(struct task_status) threads = {0};
    struct task_status status;

    if (source->statedump.wanted[STATEDUMP_PROCESS_STATE] ||
        (first && contexts_follow_threads(source->transcoder.contexts)))
        tracking_list(&source->tracking, source->instance.directory, &tids);
    VECTOR_FOR_EACH(tid, &tids)
        if (task_read(*tid, &status))
            *VECTOR_ADD(&threads) = status;

    const uint64_t time_ns = monotonic_now();

    kernel_source_lock(source);
    for (size_t at = 0; first && at < threads.count; at++)
        contexts_remember(source->transcoder.contexts, &threads.items[at].task);
    page_reader_read_until(source->reader, time_ns);
    statedump_emit(&source->statedump, &source->transcoder, threads.items, threads.count, time_ns);
    kernel_source_unlock(source);
    VECTOR_FREE(&threads);
}

static void kernel_source_dump_state(void *self)
{
    struct kernel_source *source = self;

    if (!source->stopped)
        dump_state(source, false);
}

static void *feed(void *argument)
{
    struct kernel_source *source = argument;
    AUTO_FREE struct pollfd *watched = allocate(source->cpu_count + 1, sizeof *watched);
    struct pollfd *stop = &watched[source->cpu_count];

    for (unsigned cpu = 0; cpu < source->cpu_count; cpu++)
        watched[cpu] = (struct pollfd){page_reader_descriptor(source->reader, cpu), POLLIN, 0};
    *stop = (struct pollfd){source->stop_signal, POLLIN, 0};

    while (!stop->revents) {
        const int ready = poll(watched, source->cpu_count + 1, source->wait_ms);

        /* A CPU that was never online has no buffer to wait on. The timer covers it. */
        for (unsigned cpu = 0; cpu < source->cpu_count; cpu++)
            if (watched[cpu].revents & POLLERR)
                watched[cpu].fd = -1;
        kernel_source_lock(source);

        const size_t pages = page_reader_read_until(source->reader, monotonic_now());

        kernel_source_unlock(source);
        /* Kernels before 6.1 wake a reader for every event, and those may be its own. */
        if (ready > 0 && pages <= source->cpu_count)
            poll(stop, 1, 1);
    }
    return NULL;
}

static struct error *start_feeder(struct kernel_source *source)
{
    source->stop_signal = eventfd(0, EFD_CLOEXEC);
    if (source->stop_signal < 0)
        return error_system(errno, "Cannot start reading the kernel's events");

    const int number = feeder_start(&source->feeder, feed, source, "sillage-kernel");
    if (number)
        return error_system(number, "Cannot start reading the kernel's events");
    source->feeding = true;
    return NULL;
}

static void stop_feeder(struct kernel_source *source)
{
    if (!source->feeding)
        return;
    eventfd_write(source->stop_signal, 1);
    pthread_join(source->feeder, NULL);
    source->feeding = false;
}

/* The file's identity names the instance, since containers may use one path for different files. */
static struct error *open_state(struct kernel_source *source, int *state, uint64_t *key)
{
    struct stat status;

    if (!source->state_path) {
        *key = hash_bytes(&(uint64_t[]){monotonic_now(), getpid()}, 2 * sizeof(uint64_t));
        return NULL;
    }
    *state = open(source->state_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (*state < 0 || fstat(*state, &status))
        return error_system(errno, "Cannot open %s", source->state_path);
    *key = hash_bytes(&(uint64_t[]){status.st_dev, status.st_ino}, 2 * sizeof(uint64_t)) ^
           hash_bytes(source->state_path, strlen(source->state_path));
    return NULL;
}

static struct error *start(struct kernel_source *source, const struct event_source_options *options)
{
    const struct channel_config *channel = options->channel;
    const uint64_t size = channel->block_size * channel->block_count;
    AUTO_CLOSE int state = -1;
    uint64_t key = 0;

    TRY(open_state(source, &state, &key));
    TRY(instance_open(&source->instance, options->run_directory, key,
                      size < LARGEST_KERNEL_BUFFER ? size : LARGEST_KERNEL_BUFFER));
    TRY(page_reader_open(source->instance.directory, state, source->instance.adopted,
                         options->cpu_count, &source->transcoder, &source->reader));
    TRY(cpu_counters_open(channel, options->cpu_count, &source->transcoder.counters));
    if (contexts_have_stack(&channel->contexts) && options->stacks.memory)
        TRY(user_stacks_open(options->stacks, options->cpu_count, &source->transcoder.stacks));
    if ((source->transcoder.counters || source->transcoder.stacks) &&
        source->wait_ms > LONGEST_WAIT_WITH_SAMPLES_MS)
        source->wait_ms = LONGEST_WAIT_WITH_SAMPLES_MS;
    if (options->is_urgent && tracefs_has(source->instance.directory, "buffer_percent"))
        TRY(tracefs_set(source->instance.directory, "buffer_percent", "0"));
    TRY(kernel_source_apply(source, channel, options->trackers));
    TRY(tracefs_set(source->instance.directory, "tracing_on", "1"));
    if (!source->instance.adopted)
        dump_state(source, true);
    return start_feeder(source);
}

static void kernel_source_take_over(void *self)
{
    struct kernel_source *source = self;

    pthread_mutex_init(&source->queue, NULL);
    source->feeding = false;
    contexts_forget(source->transcoder.contexts);
    /* A fork has no copy of their mappings. */
    source->transcoder.counters = NULL;
    user_stacks_abandon(TAKE(source->transcoder.stacks));
    page_reader_resume(source->reader);
}

static void kernel_source_stop(void *self)
{
    struct kernel_source *source = self;

    if (source->stopped)
        return;
    tracefs_write(source->instance.directory, "tracing_on", "0");
    stop_feeder(source);
    page_reader_read_until(source->reader, monotonic_now());

    const uint64_t missed = probes_missed(&source->instance);

    if (missed)
        source->transcoder.sink.lose(source->transcoder.sink.data, 0, missed);
    source->stopped = true;
}

static void kernel_source_close(void *self)
{
    struct kernel_source *source = self;

    stop_feeder(source);
    page_reader_close(source->reader);
    /* Its perf events would keep the instance's probes from being removed. */
    transcoder_free(&source->transcoder);
    if (source->stopped || !source->state_path) {
        instance_remove(&source->instance);
        if (source->state_path)
            unlink(source->state_path);
    }
    instance_close(&source->instance);
    VECTOR_FOR_EACH(event, &source->switches) {
        free(event->directory);
        free(event->filter);
    }
    VECTOR_FREE(&source->switches);
    map_free(&source->switch_places);
    id_vector_free(&source->tracking.pids);
    close_cleanup(&source->stop_signal);
    free(source->state_path);
    free(source);
}

static struct error *kernel_source_open(const struct event_source_options *options, void **opened)
{
    const uint64_t timer_ms = (options->channel->read_timer_us + 999) / 1000;
    struct kernel_source *source = NEW(struct kernel_source);

    *source = (struct kernel_source){
        .instance = INSTANCE_INIT,
        .cpu_count = options->cpu_count,
        .wait_ms = timer_ms && timer_ms < LONGEST_WAIT_MS ? timer_ms : LONGEST_WAIT_MS,
        .stop_signal = -1,
        .queue = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (options->run_directory)
        source->state_path = format_string("%s/%s", options->run_directory, options->state_name);
    transcoder_init(&source->transcoder, options->channel, &options->sink, options->cpu_count,
                    sysconf(_SC_PAGESIZE));

    struct error *error = start(source, options);

    source->stopped = error;
    if (error)
        kernel_source_close(source);
    else
        *opened = source;
    return error;
}

const struct event_source_ops kernel_source_ops = {
    .check_channel = kernel_check_channel,
    .check_trackers = kernel_check_trackers,
    .find_idle_rules = kernel_find_idle_rules,
    .context_field = kernel_context_field,
    .remove_abandoned = kernel_remove_abandoned,
    .open = kernel_source_open,
    .apply = kernel_source_apply,
    .flush = kernel_source_flush,
    .dump_state = kernel_source_dump_state,
    .lock = kernel_source_lock,
    .unlock = kernel_source_unlock,
    .take_over = kernel_source_take_over,
    .stop = kernel_source_stop,
    .close = kernel_source_close,
};
