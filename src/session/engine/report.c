#include "session/engine/report.h"

#include "base/units.h"
#include "session/engine/collect.h"
#include "session/engine/idle_rules.h"
#include "session/engine/source_channel.h"
#include "session/engine/timer.h"

#include <inttypes.h>

/* Large enough for everything that was emitted, within reason: bursts are seldom the whole run. */
static uint64_t suggested_ring_size(const struct channel_config *config,
                                    const struct stream_totals *totals)
{
    uint64_t factor = 2;

    while (factor < 64 && factor * totals->recorded < totals->recorded + totals->refused)
        factor *= 2;
    return factor * config->block_size * config->block_count;
}

static struct drain_waits count_waits(const struct session *session, size_t index)
{
    struct drain_waits waits = session->channels.items[index].waits;

    VECTOR_FOR_EACH(buffer, &session->channels.items[index].buffers) {
        if (!(*buffer)->is_finished)
            drain_count_waits(&(*buffer)->drain, &waits);
    }
    return waits;
}

static struct error *explain_overflow(const struct session *session, size_t index,
                                      const struct stream_totals *totals)
{
    const struct channel_config *config = &session->config->channels.items[index];
    struct error *error = error_new("%s events were discarded, for lack of room in channel %s",
                                    show_count(totals->refused).text, config->name);

    if (config->overwrite)
        return error;
    if (session->state.was_orphaned)
        return error_remedy(error,
                            "The daemon was killed while this session recorded. Until the next one "
                            "started, nothing emptied the buffers%s. A service manager can restart "
                            "it at once.",
                            config->blocking_timeout_us
                                ? ", and programs do not wait for a dead daemon, even in a "
                                  "blocking channel"
                                : "");
    if (count_waits(session, index).gave_up)
        return error_remedy(error,
                            "The recorder was stopped or its disk was stuck. After %" PRIu64
                            " s of that, programs went on without it. With --wait-forever they "
                            "would have waited.",
                            config->stall_limit_us / 1000000);
    if (config->blocking_timeout_us == BLOCK_FOREVER)
        return error_remedy(error, "A program does not wait for room in real-time mode or under a "
                                   "seccomp filter that forbids it, nor for an event that is "
                                   "larger than a sub-buffer.");
    return session->engine->policy.advise_more_room(error, config,
                                                    suggested_ring_size(config, totals));
}

static struct stream_totals count_channel(struct session *session, size_t index,
                                          struct session_report *report)
{
    struct stream_totals totals = session->state.channels.items[index].totals;
    unsigned fullest = 0, programs = 0;

    VECTOR_FOR_EACH(buffer, &session->channels.items[index].buffers) {
        if ((*buffer)->is_finished)
            continue;

        const unsigned fill = drain_count(&(*buffer)->drain, &totals);

        session_note(session, drain_take_failure(&(*buffer)->drain));
        fullest = fill > fullest ? fill : fullest;
        programs += buffer_users(*buffer);
    }
    if (programs > report->programs)
        report->programs = programs;
    *VECTOR_ADD(&report->channels) = (struct channel_report){
        .recorded = totals.recorded,
        .lost = totals.refused + totals.dropped,
        .overwritten = totals.overwritten,
        .overwritten_blocks = totals.overwritten_blocks,
        .bytes_written = totals.bytes,
        .waited_ns = count_waits(session, index).total_ns,
        .fill_percent = fullest,
    };
    return totals;
}

void session_count(struct session *session, struct session_report *report)
{
    *report = (struct session_report){0};
    for (size_t index = 0; index < session->channels.count; index++)
        count_channel(session, index, report);
}

void session_report(struct session *session, struct session_report *report)
{
    if (session->state.has_buffers) {
        if (session_traces_programs(session))
            scanner_look(session->engine);
        registries_refresh(session->engine, NULL);
        session_collect_buffers(session);
        engine_set_timer(session->engine);
        source_channels_flush(session);
    }
    session_report_at_once(session, report);
}

struct channel_report session_report_total(const struct session_report *report)
{
    struct channel_report sum = {0};

    VECTOR_FOR_EACH(channel, &report->channels) {
        sum.recorded += channel->recorded;
        sum.lost += channel->lost;
        sum.overwritten += channel->overwritten;
        sum.bytes_written += channel->bytes_written;
        sum.waited_ns += channel->waited_ns;
    }
    return sum;
}

bool session_report_has_missed_programs(const struct session_report *report)
{
    VECTOR_FOR_EACH(problem, &report->problems) {
        if ((*problem)->code == PROBLEM_PROGRAM_MISSED)
            return true;
    }
    return false;
}

/* Then it is not the rules' fault that they matched nothing. */
static bool has_only_missed_programs(const struct session_report *report)
{
    VECTOR_FOR_EACH(channel, &report->channels) {
        if (channel->recorded)
            return false;
    }
    return session_report_has_missed_programs(report);
}

void session_report_at_once(struct session *session, struct session_report *report)
{
    struct error *obstacle = worker_obstacle(session->worker, STUCK_AFTER_NS);
    struct store *store = session->output.store;

    *report = (struct session_report){0};
    if (obstacle)
        *VECTOR_ADD(&report->problems) = obstacle;
    for (size_t index = 0; index < session_config(session)->channels.count; index++) {
        const struct channel_config *config = &session->config->channels.items[index];
        const struct stream_totals totals = count_channel(session, index, report);

        if (totals.refused && obstacle)
            *VECTOR_ADD(&report->problems) =
                error_new("%s events were discarded, as channel %s is not being emptied",
                          show_count(totals.refused).text, config->name);
        else if (totals.refused && session->channels.items[index].lacks_ids)
            *VECTOR_ADD(&report->problems) =
                error_new("%s events were discarded in channel %s", show_count(totals.refused).text,
                          config->name);
        else if (totals.refused)
            *VECTOR_ADD(&report->problems) = explain_overflow(session, index, &totals);
        if (totals.dropped)
            *VECTOR_ADD(&report->problems) =
                error_new("%s events of channel %s were discarded, as they could not be stored",
                          show_count(totals.dropped).text, config->name);
    }
    VECTOR_FOR_EACH(problem, &session->problems)
        *VECTOR_ADD(&report->problems) = error_copy(*problem);

    struct error *of_store = store && store->kind->problem ? store->kind->problem(store) : NULL;
    if (of_store)
        *VECTOR_ADD(&report->problems) = of_store;
    if (session->state.was_started && !has_only_missed_programs(report))
        find_idle_rules(session, report);
}

void session_report_free(struct session_report *report)
{
    VECTOR_FREE(&report->channels);
    error_vector_free(&report->problems);
    error_vector_free(&report->idle_rules);
}
