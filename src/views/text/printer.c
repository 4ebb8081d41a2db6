#include "views/text/printer.h"

#include <pthread.h>
#include <sched.h>

enum {
    BATCH_COUNT = 6,
    BATCH_BYTES = 1 << 20,
    /* Reading is over a third of the work and is not shared, so more would only wait. */
    MOST_HELPERS = 2,
};

struct print_batch {
    struct pretty_batch events;
    struct buffer text;
    bool is_rendered; /* under the lock */
};

/*
 * Batches are numbered, and used in a ring: delivered <= claimed <= filled. Number `filled` is
 * being staged, and those from `claimed` wait for whichever thread is free, the caller's included.
 */
struct printer {
    struct pretty *pretty;
    printer_sink *sink;
    void *context;
    bool has_failed;
    struct print_batch batches[BATCH_COUNT], *staging;
    uint64_t delivered;

    pthread_mutex_t lock;
    pthread_cond_t has_work, has_text;
    uint64_t claimed, filled;
    bool is_closing;
    pthread_t helpers[MOST_HELPERS];
    int helper_count;
    bool has_started_helpers;
};

/* Is called with the lock held. */
static void render_next(struct printer *printer)
{
    struct print_batch *batch = &printer->batches[printer->claimed++ % BATCH_COUNT];

    pthread_mutex_unlock(&printer->lock);
    pretty_render(printer->pretty, &batch->events, &batch->text);
    pthread_mutex_lock(&printer->lock);
    batch->is_rendered = true;
    pthread_cond_signal(&printer->has_text);
}

static void *help(void *argument)
{
    struct printer *printer = argument;

    pthread_mutex_lock(&printer->lock);
    while (!printer->is_closing) {
        if (printer->claimed < printer->filled)
            render_next(printer);
        else
            pthread_cond_wait(&printer->has_work, &printer->lock);
    }
    pthread_mutex_unlock(&printer->lock);
    return NULL;
}

/* With no helper, for want of a CPU or of a thread, the caller renders every batch. */
static void start_helpers(struct printer *printer)
{
    cpu_set_t cpus;
    int spare = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) - 1 : MOST_HELPERS;

    printer->has_started_helpers = true;
    while (printer->helper_count < spare && printer->helper_count < MOST_HELPERS &&
           pthread_create(&printer->helpers[printer->helper_count], NULL, help, printer) == 0)
        printer->helper_count++;
}

/* Closes the batch that is being staged, and delivers until at most `backlog` batches are left. */
static void close_batch(struct printer *printer, uint64_t backlog)
{
    pthread_mutex_lock(&printer->lock);
    printer->staging = &printer->batches[++printer->filled % BATCH_COUNT];
    if (backlog)
        pthread_cond_signal(&printer->has_work);
    while (printer->delivered < printer->filled) {
        struct print_batch *oldest = &printer->batches[printer->delivered % BATCH_COUNT];

        if (oldest->is_rendered) {
            oldest->is_rendered = false;
            pthread_mutex_unlock(&printer->lock);
            printer->has_failed =
                printer->has_failed ||
                !printer->sink(printer->context, oldest->text.data, oldest->text.size);
            oldest->text.size = 0;
            printer->delivered++;
            pthread_mutex_lock(&printer->lock);
        } else if (printer->filled - printer->delivered <= backlog) {
            break;
        } else if (printer->claimed < printer->filled) {
            render_next(printer);
        } else {
            pthread_cond_wait(&printer->has_text, &printer->lock);
        }
    }
    pthread_mutex_unlock(&printer->lock);
}

bool printer_add(struct printer *printer, const struct ctf_event *event, const char *function)
{
    struct pretty_batch *batch = &printer->staging->events;

    pretty_stage(printer->pretty, batch, event, function);
    if (batch->staged.size + batch->fixed_size >= BATCH_BYTES) {
        if (!printer->has_started_helpers)
            start_helpers(printer);
        close_batch(printer, printer->helper_count ? BATCH_COUNT - 1 : 0);
    }
    return !printer->has_failed;
}

bool printer_drain(struct printer *printer)
{
    close_batch(printer, 0);
    return !printer->has_failed;
}

struct printer *printer_new(const struct pretty_style *style, printer_sink *sink, void *context)
{
    struct printer *printer = NEW(struct printer);

    *printer = (struct printer){.pretty = pretty_new(style),
                                .sink = sink,
                                .context = context,
                                .staging = printer->batches,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_work = PTHREAD_COND_INITIALIZER,
                                .has_text = PTHREAD_COND_INITIALIZER};
    return printer;
}

void printer_free(struct printer *printer)
{
    if (!printer)
        return;
    pthread_mutex_lock(&printer->lock);
    printer->is_closing = true;
    pthread_cond_broadcast(&printer->has_work);
    pthread_mutex_unlock(&printer->lock);
    for (int i = 0; i < printer->helper_count; i++)
        pthread_join(printer->helpers[i], NULL);
    for (int i = 0; i < BATCH_COUNT; i++) {
        buffer_free(&printer->batches[i].events.staged);
        buffer_free(&printer->batches[i].text);
    }
    pretty_free(printer->pretty);
    free(printer);
}
