#include "session/engine/snapshot_moment.h"

#include "session/engine/event_queue.h"
#include "shared/context/runtime.h"
#include "shared/ring/clock.h"

#include <ctype.h>
#include <inttypes.h>

static void put_number(struct buffer *out, const char *name, uint64_t number)
{
    buffer_printf(out, "\tsillage_%s = %" PRIu64 ";\n", name, number);
}

static void put_running(struct buffer *out, const struct engine *engine)
{
    arrival_vector arrivals = {0};

    engine_list_arrivals(engine, &arrivals);
    buffer_append_string(out, "\tsillage_snapshot_running = \"");
    VECTOR_FOR_EACH(arrival, &arrivals) {
        if (arrival_is_present(arrival))
            buffer_printf(out, " %d", arrival->pid);
    }
    buffer_append_string(out, "\";\n");
    VECTOR_FREE(&arrivals);
}

static void put_span(struct buffer *out, const struct snapshot_cause *cause, int64_t clock_offset)
{
    /* A program chose the name. */
    buffer_append_string(out, "\tsillage_cause_span = \"");
    for (const char *at = cause->span; *at; at++)
        buffer_append(out, isascii(*at) && isprint(*at) && !strchr("\"\\", *at) ? at : "_", 1);
    buffer_append_string(out, "\";\n");
    put_number(out, "cause_begin", cause->begin + clock_offset);
    put_number(out, "cause_ended", cause->has_ended);
    put_number(out, "cause_tid", cause->tid);
    put_number(out, "cause_pid_ns", cause->pid_ns);
}

char *snapshot_moment(const struct session *session, const struct snapshot_cause *cause)
{
    AUTO_BUFFER struct buffer out = {0};

    put_number(&out, "snapshot_time", monotonic_now() + session->state.clock_offset);
    put_number(&out, "snapshot_pid_ns", context_pid_namespace());
    put_running(&out, session->engine);
    if (cause->pid) {
        put_number(&out, "cause_pid", cause->pid);
        put_number(&out, "cause_end", cause->end + session->state.clock_offset);
    }
    if (*cause->span)
        put_span(&out, cause, session->state.clock_offset);
    return buffer_take(&out);
}
