/* A queue's life, and the threads that turn its writers' bells into a descriptor. */
#include "session/engine/event_queue.h"

#include "session/engine/chunk.h"
#include "session/engine/idle_rules.h"
#include "session/engine/queue_reader.h"
#include "shared/ring/futex.h"

#include <sys/eventfd.h>

enum {
    /* While a listener rests no writer rings, so a busy queue costs them few system calls. */
    REST_US = 1000,
    /* For writers that may make no system call. */
    POLL_NS = 5000000,
};

struct error *queue_open(struct engine *engine, const struct queue_settings *settings,
                         struct event_queue **queue)
{
    struct session *session = session_new(engine, session_config_copy(settings->config));
    session->state.number = engine->sessions_made++;
    session->state.epoch = 1;
    session->state.queue_note = copy_string(settings->note);
    session->state.wants_arrivals = settings->wants_arrivals;
    chunk_point_output(session);
    engine_add_session(engine, session);

    struct error *error = session_start(session);
    *queue = (struct event_queue *)session;
    if (error)
        queue_close(TAKE(*queue));
    return error;
}

void queue_close(struct event_queue *queue)
{
    struct engine *engine = queue_session(queue)->engine;
    AUTO_FREE char *no_chunk = NULL;

    session_destroy(queue_session(queue), &no_chunk);
    engine->queue_count--;
}

size_t engine_queue_count(const struct engine *engine)
{
    return engine->queue_count;
}

struct event_queue *engine_queue_at(const struct engine *engine, size_t index)
{
    return (struct event_queue *)engine->sessions.items[engine_session_count(engine) + index];
}

void queues_close_stopped(struct engine *engine)
{
    for (size_t index = engine->queue_count; index--;) {
        struct event_queue *queue = engine_queue_at(engine, index);

        if (!session_is_active(queue_session(queue)))
            queue_close(queue);
    }
}

const char *queue_note(const struct event_queue *queue)
{
    return queue_session(queue)->state.queue_note;
}

struct error *queue_set_note(struct event_queue *queue, const char *note)
{
    struct session *session = queue_session(queue);

    free(session->state.queue_note);
    session->state.queue_note = copy_string(note);
    return session_save(session);
}

uint64_t queue_lost(const struct event_queue *queue)
{
    uint64_t lost = 0;

    FOR_EACH_BUFFER(buffer, queue_session(queue)) {
        const struct ring_map *map = &buffer->drain.group.map;

        for (uint32_t index = 0; index < ring_count(&map->geometry); index++)
            lost += LOAD(&map->set->rings[index].lost, RELAXED);
        lost += buffer->reader->unreadable;
    }
    return lost;
}

void queue_problems(const struct event_queue *queue, string_vector *problems)
{
    struct session_report report = {0};

    /* A daemon's programs may be yet to start, but `record` knows all of its own. */
    if (!queue_session(queue)->engine->run_directory)
        find_idle_rules(queue_session(queue), &report);
    VECTOR_FOR_EACH(idle, &report.idle_rules)
        *VECTOR_ADD(problems) = format_string("%s. %s", (*idle)->cause, (*idle)->remedy ?: "");
    session_report_free(&report);
    VECTOR_FOR_EACH(problem, &queue_session(queue)->problems)
        *VECTOR_ADD(problems) = copy_string((*problem)->cause);
}

int engine_queue_alarm(const struct engine *engine)
{
    return engine->queue_alarm;
}

uint64_t engine_arrivals(const struct engine *engine)
{
    return engine->arrivals;
}

static uint64_t sum_heads(const struct ring_map *map)
{
    uint64_t sum = 0;

    for (uint32_t index = 0; index < ring_count(&map->geometry); index++)
        sum += LOAD(&map->set->rings[index].head, RELAXED);
    return sum;
}

static void *listen_to_writers(void *argument)
{
    struct queue_reader *reader = argument;
    struct ring_set *set = reader->map->set;

    for (uint64_t announced = 0, sleeps = 0;; sleeps++) {
        const uint32_t bell = LOAD(&set->bell, SEQ_CST);

        if (LOAD(&reader->closing, SEQ_CST))
            return NULL;
        /* Pairs with the fence in ring_wake_listener(). */
        STORE(&set->drain_asleep, (uint32_t)sleeps << 1 | 1, RELAXED);
        __atomic_thread_fence(__ATOMIC_SEQ_CST);

        const uint64_t heads = sum_heads(reader->map);
        if (heads == announced) {
            futex_wait(&set->bell, bell, LOAD(&set->must_poll, SEQ_CST) ? POLL_NS : WAIT_FOREVER);
            continue;
        }
        STORE(&set->drain_asleep, 0, RELAXED);
        announced = heads;
        eventfd_write(reader->alarm, 1);
        usleep(REST_US);
    }
}

struct error *queue_reader_open(struct session *session, struct channel_buffer *buffer)
{
    struct queue_reader *reader = buffer->reader = NEW(struct queue_reader);

    reader->map = &buffer->drain.group.map;
    reader->catalog = buffer->drain.catalog;
    reader->alarm = session->engine->queue_alarm;
    queue_reader_resume(reader, session->config->channels.items);

    const int failure = start_quiet_thread(&reader->listener, listen_to_writers, reader);
    reader->is_listening = !failure;
    return failure ? error_system(failure, "Cannot start a thread") : NULL;
}

void queue_reader_close(struct queue_reader *reader)
{
    STORE(&reader->closing, true, SEQ_CST);
    /* A program can put the bell back, so one ring may not do. */
    while (reader->is_listening && futex_ring(&reader->map->set->bell) >= 0 &&
           pthread_tryjoin_np(reader->listener, NULL) != 0)
        usleep(REST_US / 4);
    VECTOR_FOR_EACH(description, &reader->descriptions)
        free(*description);
    VECTOR_FREE(&reader->descriptions);
    free(reader->cursors);
    free(reader);
}

uint64_t session_buffer_usage(const struct session *session, size_t channel)
{
    uint64_t most = 0;

    VECTOR_FOR_EACH(buffer, &session->channels.items[channel].buffers) {
        const struct ring_map *map = &(*buffer)->drain.group.map;

        for (uint32_t index = 0; index < ring_count(&map->geometry); index++) {
            const struct ring *ring = &map->set->rings[index];
            /* First, so that it cannot be ahead of the head. */
            const uint64_t tail = LOAD(&ring->tail, ACQUIRE);
            uint64_t used = ring_distance(tail, head_position(LOAD(&ring->head, RELAXED), tail));

            used = used < map->ring_size ? used : map->ring_size;
            most = used > most ? used : most;
        }
    }
    return most;
}
