#include "session/engine/event_queue.h"

#include "config/edit.h"
#include "session/engine/idle_rules.h"

const struct session_kind queue_kind = {.is_hidden = true,
                                        .runs_jobs_at_once = true,
                                        .skips_state_dump = true,
                                        .channel_flags = CHANNEL_IS_URGENT,
                                        .open_reader = queue_reader_open};

struct error *queue_open(struct engine *engine, const struct queue_settings *settings,
                         struct session **queue)
{
    *queue = session_reserve(engine, settings->config, queue_kind);
    (*queue)->state.queue_note = copy_string(settings->note);
    (*queue)->state.wants_arrivals = settings->wants_arrivals;

    struct error *error = session_start(*queue);
    if (error)
        session_destroy(TAKE(*queue));
    return error;
}

struct error *queue_set_note(struct session *queue, const char *note)
{
    free(queue->state.queue_note);
    queue->state.queue_note = copy_string(note);
    return session_save(queue);
}

void queue_problems(struct session *queue, string_vector *problems)
{
    struct session_report report = {0};

    /* A daemon's programs may be yet to start, but `record` knows all of its own. */
    if (!queue->engine->policy.has_unknown_programs ||
        config_first_channel(queue->config, DOMAIN_KERNEL))
        find_idle_rules(queue, &report);
    VECTOR_FOR_EACH(idle, &report.idle_rules)
        *VECTOR_ADD(problems) = format_string("%s. %s", (*idle)->cause, (*idle)->remedy ?: "");
    session_report_free(&report);
    VECTOR_FOR_EACH(problem, &queue->problems)
        *VECTOR_ADD(problems) = copy_string((*problem)->cause);
}

uint64_t session_buffer_usage(const struct session *session, size_t channel)
{
    uint64_t most = 0;

    VECTOR_FOR_EACH(buffer, &session->channels.items[channel].buffers) {
        const struct ring_map *map = &(*buffer)->drain.group.map;

        for (uint32_t index = 0; index < ring_count(&map->geometry); index++) {
            /* First, so that it cannot be ahead of the head. */
            const uint64_t tail = LOAD(&map->set->rings[index].tail, ACQUIRE);
            struct ring_mark head;
            /* The tail of a flight recorder never moves, so the head's low bits would not do. */
            uint64_t used =
                ring_read_head(map, index, &head) ? ring_distance(tail, head.position) : 0;

            used = used < map->ring_size ? used : map->ring_size;
            most = used > most ? used : most;
        }
    }
    return most;
}
