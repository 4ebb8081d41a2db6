#include "views/text/press.h"

#include <pthread.h>
#include <sched.h>

enum {
    SHEET_COUNT = 6,
    SHEET_BYTES = 1 << 20,
    /* Reading is over a third of the work and is not shared, so more would only wait. */
    MOST_HELPERS = 2,
};

struct sheet {
    struct pretty_batch batch;
    struct buffer text;
    bool is_rendered; /* under the lock */
};

/*
 * Sheets are numbered, and used in a ring: delivered <= claimed <= filled. Number `filled` is being
 * staged, and those from `claimed` wait for whichever thread is free, the caller's included.
 */
struct press {
    struct pretty *pretty;
    press_sink *sink;
    void *context;
    bool has_failed;
    struct sheet sheets[SHEET_COUNT], *staging;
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
static void render_next(struct press *press)
{
    struct sheet *sheet = &press->sheets[press->claimed++ % SHEET_COUNT];

    pthread_mutex_unlock(&press->lock);
    pretty_render(press->pretty, &sheet->batch, &sheet->text);
    pthread_mutex_lock(&press->lock);
    sheet->is_rendered = true;
    pthread_cond_signal(&press->has_text);
}

static void *help(void *argument)
{
    struct press *press = argument;

    pthread_mutex_lock(&press->lock);
    while (!press->is_closing) {
        if (press->claimed < press->filled)
            render_next(press);
        else
            pthread_cond_wait(&press->has_work, &press->lock);
    }
    pthread_mutex_unlock(&press->lock);
    return NULL;
}

/* With no helper, for want of a CPU or of a thread, the caller renders every sheet. */
static void start_helpers(struct press *press)
{
    cpu_set_t cpus;
    int spare = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) - 1 : MOST_HELPERS;

    press->has_started_helpers = true;
    while (press->helper_count < spare && press->helper_count < MOST_HELPERS &&
           pthread_create(&press->helpers[press->helper_count], NULL, help, press) == 0)
        press->helper_count++;
}

/* Closes the sheet that is being staged, and delivers until at most `backlog` sheets are left. */
static void turn_sheet(struct press *press, uint64_t backlog)
{
    pthread_mutex_lock(&press->lock);
    press->staging = &press->sheets[++press->filled % SHEET_COUNT];
    if (backlog)
        pthread_cond_signal(&press->has_work);
    while (press->delivered < press->filled) {
        struct sheet *oldest = &press->sheets[press->delivered % SHEET_COUNT];

        if (oldest->is_rendered) {
            oldest->is_rendered = false;
            pthread_mutex_unlock(&press->lock);
            press->has_failed = press->has_failed ||
                                !press->sink(press->context, oldest->text.data, oldest->text.size);
            oldest->text.size = 0;
            press->delivered++;
            pthread_mutex_lock(&press->lock);
        } else if (press->filled - press->delivered <= backlog) {
            break;
        } else if (press->claimed < press->filled) {
            render_next(press);
        } else {
            pthread_cond_wait(&press->has_text, &press->lock);
        }
    }
    pthread_mutex_unlock(&press->lock);
}

bool press_add(struct press *press, const struct ctf_event *event)
{
    struct pretty_batch *batch = &press->staging->batch;

    pretty_stage(press->pretty, batch, event);
    if (batch->staged.size + batch->fixed_size >= SHEET_BYTES) {
        if (!press->has_started_helpers)
            start_helpers(press);
        turn_sheet(press, press->helper_count ? SHEET_COUNT - 1 : 0);
    }
    return !press->has_failed;
}

bool press_drain(struct press *press)
{
    turn_sheet(press, 0);
    return !press->has_failed;
}

struct press *press_new(const struct pretty_style *style, press_sink *sink, void *context)
{
    struct press *press = NEW(struct press);

    *press = (struct press){.pretty = pretty_new(style),
                            .sink = sink,
                            .context = context,
                            .staging = press->sheets,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_work = PTHREAD_COND_INITIALIZER,
                            .has_text = PTHREAD_COND_INITIALIZER};
    return press;
}

void press_free(struct press *press)
{
    if (!press)
        return;
    pthread_mutex_lock(&press->lock);
    press->is_closing = true;
    pthread_cond_broadcast(&press->has_work);
    pthread_mutex_unlock(&press->lock);
    for (int i = 0; i < press->helper_count; i++)
        pthread_join(press->helpers[i], NULL);
    for (int i = 0; i < SHEET_COUNT; i++) {
        buffer_free(&press->sheets[i].batch.staged);
        buffer_free(&press->sheets[i].text);
    }
    pretty_free(press->pretty);
    free(press);
}
