/* A tap's life, and the threads that turn its writers' bells into a descriptor. */
#include "session/engine/tap_reader.h"
#include "shared/ring/futex.h"

#include <sys/eventfd.h>

enum {
    /* While a listener rests no writer rings, so a busy tap costs them few system calls. */
    REST_US = 1000,
    /* For writers that may make no system call. */
    POLL_NS = 5000000,
};

struct error *tap_open(struct engine *engine, const struct tap_settings *settings, struct tap **tap)
{
    struct session *session = session_new(engine, session_config_copy(settings->config));
    session->state.number = engine->sessions_made++;
    session->state.epoch = 1;
    session->state.tap_note = copy_string(settings->note);
    session->state.wants_arrivals = settings->wants_arrivals;
    chunk_point_output(session);
    engine_add_session(engine, session);

    struct error *error = session_start(session);
    *tap = (struct tap *)session;
    if (error)
        tap_close(TAKE(*tap));
    return error;
}

void tap_close(struct tap *tap)
{
    struct engine *engine = tap_session(tap)->engine;
    AUTO_FREE char *no_chunk = NULL;

    session_destroy(tap_session(tap), &no_chunk);
    engine->tap_count--;
}

size_t engine_tap_count(const struct engine *engine)
{
    return engine->tap_count;
}

struct tap *engine_tap_at(const struct engine *engine, size_t index)
{
    return (struct tap *)engine->sessions.items[engine_session_count(engine) + index];
}

void taps_close_stopped(struct engine *engine)
{
    for (size_t index = engine->tap_count; index--;) {
        struct tap *tap = engine_tap_at(engine, index);

        if (!session_is_active(tap_session(tap)))
            tap_close(tap);
    }
}

const char *tap_note(const struct tap *tap)
{
    return tap_session(tap)->state.tap_note;
}

struct error *tap_set_note(struct tap *tap, const char *note)
{
    struct session *session = tap_session(tap);

    free(session->state.tap_note);
    session->state.tap_note = copy_string(note);
    return session_save(session);
}

uint64_t tap_lost(const struct tap *tap)
{
    uint64_t lost = 0;

    FOR_EACH_BUFFER(buffer, tap_session(tap)) {
        const struct ring_map *map = &buffer->drain.group.map;

        for (uint32_t index = 0; index < ring_count(&map->geometry); index++)
            lost += LOAD(&map->set->rings[index].lost, RELAXED);
        lost += buffer->reader->unreadable;
    }
    return lost;
}

void tap_problems(const struct tap *tap, string_vector *problems)
{
    struct session_report report = {0};

    /* A daemon's programs may be yet to start, but `record` knows all of its own. */
    if (!tap_session(tap)->engine->run_directory)
        find_idle_rules(tap_session(tap), &report);
    VECTOR_FOR_EACH(idle, &report.idle_rules)
        *VECTOR_ADD(problems) = format_string("%s. %s", (*idle)->cause, (*idle)->remedy ?: "");
    session_report_free(&report);
    VECTOR_FOR_EACH(problem, &tap_session(tap)->problems)
        *VECTOR_ADD(problems) = copy_string((*problem)->cause);
}

int engine_tap_alarm(const struct engine *engine)
{
    return engine->tap_alarm;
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
    struct tap_reader *reader = argument;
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

struct error *tap_reader_open(struct session *session, struct channel_buffer *buffer)
{
    struct tap_reader *reader = buffer->reader = NEW(struct tap_reader);

    reader->map = &buffer->drain.group.map;
    reader->catalog = buffer->drain.catalog;
    reader->alarm = session->engine->tap_alarm;
    tap_reader_resume(reader, session->config->channels.items);

    const int failure = start_quiet_thread(&reader->listener, listen_to_writers, reader);
    reader->is_listening = !failure;
    return failure ? error_system(failure, "Cannot start a thread") : NULL;
}

void tap_reader_close(struct tap_reader *reader)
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
