/* When the conditions on a session are met: its buffers' usage, its size and its rotations. */
#include "session/trigger/armed.h"
#include "shared/ring/clock.h"

enum {
    USUAL_SAMPLE_PERIOD_US = 1000000,
    LEAST_SAMPLE_PERIOD_US = 1000,
};

static bool may_watch(const struct armed *armed, uint32_t session_owner)
{
    const uint32_t owner = armed->trigger.owner_uid;

    return !owner || owner == geteuid() || owner == session_owner;
}

void armed_describe_sample(const struct armed *armed, value_vector *facts)
{
    const struct condition *condition = &armed->trigger.condition;

    if (condition_is_on_usage(condition))
        values_add(facts, "channel", VALUE_TEXT, copy_string(condition->channel));
    values_add(facts, "session", VALUE_TEXT, copy_string(condition->session));
    values_add_number(facts, condition_is_on_usage(condition) ? "used_bytes" : "consumed_bytes",
                      armed->sampled_bytes);
    if (condition_is_on_usage(condition))
        values_add_number(facts, "capacity_bytes", armed->capacity);
}

static uint64_t consumed_by(struct session *session)
{
    struct session_report report = {0};

    session_report_at_once(session, &report);

    const uint64_t bytes = session_report_total(&report).bytes_written;
    session_report_free(&report);
    return bytes;
}

/* Without a channel, it is the session's size that counts. */
static void judge_sample(struct armed *armed, struct session *session,
                         const struct channel_config *channel)
{
    const struct condition *condition = &armed->trigger.condition;
    const bool was_met = armed->was_met;
    struct firing firing = {.time = monotonic_now()};

    armed->has_sample = true;
    armed->capacity = channel ? channel->block_size * channel->block_count : 0;
    armed->sampled_bytes =
        channel ? session_buffer_usage(session, channel - session_config(session)->channels.items)
                : consumed_by(session);

    const uint64_t threshold =
        condition->is_percentage ? (uint64_t)((double)armed->capacity * condition_ratio(condition))
                                 : condition->threshold;
    armed->was_met = condition->kind == CONDITION_USAGE_LOW ? armed->sampled_bytes <= threshold
                                                            : armed->sampled_bytes >= threshold;
    armed->is_unsaved |= armed->was_met != was_met;
    if (was_met || !armed->was_met || !armed_count_firing(armed))
        return;
    armed_describe_sample(armed, &firing.facts);
    armed_fire(armed, &firing);
}

/* That of the channel, or else the shortest of them all. */
static uint64_t sample_period_ns(const struct session_config *config,
                                 const struct channel_config *only)
{
    uint64_t shortest = CONFIG_MAX_TIMER_US;

    VECTOR_FOR_EACH(channel, &config->channels) {
        const uint64_t period = channel->monitor_timer_us ?: USUAL_SAMPLE_PERIOD_US;

        if ((!only || only == channel) && period < shortest)
            shortest = period;
    }
    return 1000 * (shortest > LEAST_SAMPLE_PERIOD_US ? shortest : LEAST_SAMPLE_PERIOD_US);
}

/* A stop takes time to write the buffers out, and the last sample must come after that. */
static bool is_in_motion(const struct armed *armed, const struct session *session)
{
    return session_is_active(session) || (armed->next_look && session->state.has_buffers &&
                                          session_config(session)->mode != SESSION_SNAPSHOT);
}

static void sample_if_due(struct armed *armed, const struct engine *engine)
{
    const struct condition *condition = &armed->trigger.condition;
    struct session *session = engine_find_session(engine, condition->session);
    const struct session_config *config = session ? session_config(session) : NULL;
    const bool is_on_usage = condition_is_on_usage(condition);
    const struct channel_config *channel =
        config && is_on_usage
            ? session_config_find_channel(config, condition->domain, condition->channel)
            : NULL;

    if (!config || !may_watch(armed, config->owner_uid) || (is_on_usage && !channel)) {
        armed->next_look = 0;
        armed->was_met = armed->has_sample = false;
        armed->awaits_start = true;
    } else if (!is_in_motion(armed, session)) {
        if (armed->next_look || (!is_on_usage && !armed->has_sample && session->state.was_started))
            judge_sample(armed, session, channel);
        armed->next_look = 0;
        armed->awaits_start = true;
        /* Buffers that are still full at the next start are news again. */
        armed->was_met &= condition->kind != CONDITION_USAGE_HIGH;
    } else if (monotonic_now() >= armed->next_look) {
        armed->next_look = monotonic_now() + sample_period_ns(config, channel);
        /* Every buffer is empty as its session starts, so the first sample is a period later. */
        if (!armed->awaits_start)
            judge_sample(armed, session, channel);
        armed->awaits_start = false;
    }
}

static bool is_on_same_buffers(const struct condition *one, const struct condition *other)
{
    return condition_is_on_usage(one) && condition_is_on_usage(other) &&
           one->domain == other->domain && strcmp(one->session, other->session) == 0 &&
           strcmp(one->channel, other->channel) == 0;
}

/* Whoever empties the buffers at "high" waits for "low", which must have seen them full too. */
void armed_sample(struct armed *armed, struct armed *const *all, size_t count,
                  const struct engine *engine)
{
    const bool was_met = armed->was_met;

    sample_if_due(armed, engine);
    for (size_t index = 0; armed->was_met != was_met && index < count; index++) {
        struct armed *other = all[index];

        if (other == armed || !other->next_look ||
            !is_on_same_buffers(&armed->trigger.condition, &other->trigger.condition))
            continue;
        other->next_look = monotonic_now();
        sample_if_due(other, engine);
    }
}

bool armed_awaits_rotation(const struct armed *armed, const struct rotation_news *news,
                           bool is_finished)
{
    const struct condition *condition = &armed->trigger.condition;

    return condition->kind ==
               (is_finished ? CONDITION_ROTATION_FINISHES : CONDITION_ROTATION_STARTS) &&
           strcmp(condition->session, news->session) == 0 && may_watch(armed, news->owner_uid);
}

void armed_hear_of_rotation(struct armed *armed, const struct rotation_news *news)
{
    struct firing firing = {.time = news->time};

    if (!armed_awaits_rotation(armed, news, news->is_finished) || !armed_count_firing(armed))
        return;
    values_add(&firing.facts, "session", VALUE_TEXT, copy_string(news->session));
    values_add_number(&firing.facts, "rotation", news->id);
    if (news->archive)
        values_add(&firing.facts, "archive", VALUE_TEXT, copy_string(news->archive));
    armed_fire(armed, &firing);
}
