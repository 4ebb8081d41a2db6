/* The life of the channel of samples, and the threads that feed it. */
#include "sources/sample/sample.h"

#include "shared/ring/clock.h"
#include "sources/feeder.h"
#include "sources/sample/sampler.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    /* A round comes at a random time within these, so that it keeps in step with no program. */
    SHORTEST_PAUSE_NS = 2000000,
    LONGEST_PAUSE_NS = 4000000,
    COLLECTING_PERIOD_MS = 16,
};

struct sample_source {
    struct sampler sampler;
    pthread_t threads[2];
    unsigned thread_count;
    int stop_signal;
    bool has_stopped;
    pthread_mutex_t lock; /* of the sampler */
};

static void sample_source_lock(void *self)
{
    pthread_mutex_lock(&((struct sample_source *)self)->lock);
}

static void sample_source_unlock(void *self)
{
    pthread_mutex_unlock(&((struct sample_source *)self)->lock);
}

static void *feed(void *self)
{
    struct sample_source *source = self;
    struct pollfd stop = {source->stop_signal, POLLIN, 0};

    for (unsigned seed = 1; !stop.revents;) {
        const long pause =
            SHORTEST_PAUSE_NS + rand_r(&seed) % (LONGEST_PAUSE_NS - SHORTEST_PAUSE_NS);

        sample_source_lock(source);
        sampler_run_round(&source->sampler);
        sample_source_unlock(source);
        ppoll(&stop, 1, &(struct timespec){0, pause}, NULL);
    }
    return NULL;
}

/* The feeder may be held up for longer than the kernel's rings last, as by reading a large file. */
static void *collect(void *self)
{
    struct sample_source *source = self;
    struct pollfd stop = {source->stop_signal, POLLIN, 0};

    while (poll(&stop, 1, COLLECTING_PERIOD_MS) <= 0)
        perf_collect(&source->sampler.timers);
    return NULL;
}

static struct error *start_thread(struct sample_source *source, void *(*run)(void *),
                                  const char *name)
{
    const int number = feeder_start(&source->threads[source->thread_count], run, source, name);

    if (number)
        return error_system(number, "Cannot start reading the samples");
    source->thread_count++;
    return NULL;
}

static struct error *start(struct sample_source *source, const struct event_source_options *options)
{
    TRY(sampler_open(&source->sampler, options));
    source->stop_signal = eventfd(0, EFD_CLOEXEC);
    if (source->stop_signal < 0)
        return error_system(errno, "Cannot start reading the samples");
    TRY(start_thread(source, collect, "sillage-collect"));
    TRY(sampler_start(&source->sampler));
    return start_thread(source, feed, "sillage-sample");
}

static void stop_threads(struct sample_source *source)
{
    if (source->thread_count)
        eventfd_write(source->stop_signal, 1);
    while (source->thread_count)
        pthread_join(source->threads[--source->thread_count], NULL);
}

static void sample_source_flush(void *self)
{
    struct sample_source *source = self;

    sample_source_lock(source);
    if (!source->has_stopped)
        sampler_flush(&source->sampler);
    sample_source_unlock(source);
}

/* The kernel's rings went with the recorder, so the samples end where it last read them. */
static void sample_source_take_over(void *self)
{
    struct sample_source *source = self;

    source->thread_count = 0;
    source->has_stopped = true;
    perf_timers_stop(&source->sampler.timers);
    perf_timers_forget_rings(&source->sampler.timers);
    sample_writer_move(&source->sampler.writer, monotonic_now(), 0);
    write_plain(&source->sampler.writer, SAMPLE_MARK, NULL);
}

static void sample_source_stop(void *self)
{
    struct sample_source *source = self;

    if (source->has_stopped)
        return;
    stop_threads(source);
    sampler_stop(&source->sampler);
    source->has_stopped = true;
    VECTOR_FOR_EACH(problem, &source->sampler.problems)
        error_print(*problem, "Warning");
}

static void sample_source_close(void *self)
{
    struct sample_source *source = self;

    stop_threads(source);
    sampler_free(&source->sampler);
    close_cleanup(&source->stop_signal);
    free(source);
}

static struct error *sample_source_open(const struct event_source_options *options, void **opened)
{
    struct sample_source *source = NEW(struct sample_source);

    source->stop_signal = -1;
    pthread_mutex_init(&source->lock, NULL);

    struct error *error = start(source, options);
    if (error)
        sample_source_close(source);
    else
        *opened = source;
    return error;
}

static struct error *check_channel(const struct channel_config *channel,
                                   const struct channel_config *accepted)
{
    (void)accepted;
    return perf_check(channel->sampling.period_ns);
}

static void context_field(const char *name, struct sillage_field *field)
{
    *field = (struct sillage_field){copy_string(name), SILLAGE_TYPE_SIGNED, .size = 4};
}

static void find_no_idle_rules(const struct channel_config *channel,
                               void (*keep)(void *data, struct error *explanation), void *data)
{
    (void)channel;
    (void)keep;
    (void)data;
}

/* The kernel removes the timers of a recorder that has died. */
static void remove_nothing(const char *run_directory)
{
    (void)run_directory;
}

const struct event_source_ops sample_source_ops = {
    .check_channel = check_channel,
    .find_idle_rules = find_no_idle_rules,
    .remove_abandoned = remove_nothing,
    .context_field = context_field,
    .open = sample_source_open,
    .flush = sample_source_flush,
    .dump_state = sample_source_flush,
    .lock = sample_source_lock,
    .unlock = sample_source_unlock,
    .take_over = sample_source_take_over,
    .stop = sample_source_stop,
    .close = sample_source_close,
};
