#include "cli/session/listing_text.h"

#include "base/units.h"
#include "cli/session/listing_memory.h"
#include "cli/session/requests.h"
#include "config/level.h"

#include <ctype.h>
#include <inttypes.h>

#define RULE "-------------"

static bool is_compact;

static void say_nothing(void)
{
    if (!is_compact)
        say("%s", "");
}

static void show_heading(const char *lead, const char *colon, const struct session_status *session)
{
    const struct session_config *config = session->config;

    say("%s %s%s [%s%s]", lead, config->name, colon, session->active ? "active" : "inactive",
        config->mode == SESSION_SNAPSHOT ? " snapshot" : "");
    if (session->trace)
        say("    Trace output: %s", session->trace);
    say("    Trace format: CTF %s%s", config->trace_format == TRACE_FORMAT_CTF_2 ? "2" : "1.8",
        config->compresses ? ", compressed" : "");
    if (config->mode == SESSION_LIVE)
        say("    Live timer interval: %" PRIu64 " us", config->live_timer_us);
}

void show_sessions(const struct reply *reply, const struct listing *listing)
{
    size_t count = reply->sessions.count;

    is_compact = listing->is_compact;
    say(count ? "Available recording sessions:" : "Currently no available recording session");
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *number = format_string("  %zu)", i + 1);

        show_heading(number, "", &reply->sessions.items[count - 1 - i]);
        say_nothing();
    }
    if (count)
        say("Use %s list <session_name> for more details", general.as_lttng ? "lttng" : "sillage");
}

static void show_tracker(enum tracked_id id, const struct tracker_config *tracker)
{
    const char *title = tracked_id_titles[id];
    AUTO_FREE char *label = format_string("%c%ss:", toupper(*title), title + 1);
    AUTO_BUFFER struct buffer values = {0};

    VECTOR_FOR_EACH(value, &tracker->values) {
        buffer_append_string(&values, values.size ? ", " : "");
        if (value->name)
            buffer_printf(&values, "`%s`", value->name);
        else
            buffer_printf(&values, "%u", value->id);
    }
    say("  %-22s%s", label, !tracker->restricted ? "all" : values.data ?: "none");
}

/* `zero` is the word for a value of 0, or NULL. */
static void show_number(const char *label, uint64_t value, const char *unit, const char *zero)
{
    if (value || !zero)
        say("      %-18s%" PRIu64 "%s", label, value, unit);
    else
        say("      %-18s%s", label, zero);
}

static void show_attributes(const struct channel_config *channel)
{
    say("    Attributes:");
    say("      Event-loss mode:  %s", channel->overwrite ? "overwrite" : "discard");
    show_number("Sub-buffer size:", channel->block_size, " bytes", NULL);
    show_number("Sub-buffer count:", channel->block_count, "", NULL);
    show_number("Switch timer:", channel->switch_timer_us, " us", "inactive");
    show_number("Read timer:", channel->read_timer_us, " us", "inactive");
    show_number("Monitor timer:", channel->monitor_timer_us, " us", "inactive");
    if (channel->blocking_timeout_us == BLOCK_FOREVER)
        say("      Blocking timeout: infinite");
    else if (!channel->overwrite)
        show_number("Blocking timeout:", channel->blocking_timeout_us, " us", NULL);
    show_number("Trace file count:", channel->file_size ? channel->file_count : 1, " per stream",
                "unlimited");
    show_number("Trace file size:", channel->file_size, " bytes", "unlimited");
    say("      Output mode:      mmap");
    if (channel->per_channel)
        say("      Allocation:       per-channel");
    if (channel->preallocate)
        say("      Preallocation:    preallocate");
    if (channel->reclaim == RECLAIM_CONSUMED)
        say("      Memory reclaim:   consumed");
    if (channel->reclaim == RECLAIM_OLDER_THAN)
        show_number("Memory reclaim:", channel->reclaim_age_us,
                    " us after a sub-buffer's last event", NULL);
    if (channel->watchdog_timer_us)
        show_number("Watchdog timer:", channel->watchdog_timer_us, " us", NULL);
    if (channel->prefault)
        say("      Prefault:         yes");
    if (channel->ordered_clock)
        say("      Ordered clock:    yes");
    VECTOR_FOR_EACH(context, &channel->contexts)
        say("      Context:          %s", *context);
}

static void show_rule(const struct rule_config *rule)
{
    AUTO_BUFFER struct buffer line = {0};

    buffer_printf(&line, "      %s", rule->name);
    if (rule->level_match != LEVEL_ANY)
        buffer_printf(&line, " (loglevel %s %s (%d))",
                      rule->level_match == LEVEL_EXACTLY ? "==" : "<=", rule_level_name(rule),
                      rule->level);
    buffer_printf(&line, " (type: %s) [%s]", rule_kind_names[rule->kind],
                  rule->enabled ? "enabled" : "disabled");
    if (rule->location)
        buffer_printf(&line, " [at: %s]", rule->location);
    for (size_t i = 0; i < rule->exclusions.count; i++)
        buffer_printf(&line, "%s%s%s", i ? "," : " [exclusions: ", rule->exclusions.items[i],
                      i + 1 == rule->exclusions.count ? "]" : "");
    if (rule->filter)
        buffer_printf(&line, " [filter: '%s']", rule->filter);
    say("%s", line.data);
}

static void show_channel(const struct reply *reply, const struct listing *listing,
                         const struct channel_config *channel)
{
    const struct channel_report *report = report_of(reply, channel);

    say("- %s: [%s]", channel->name, channel->enabled ? "enabled" : "disabled");
    say_nothing();
    show_attributes(channel);
    say_nothing();
    say("    Statistics:");
    show_number("Recorded events:", report->recorded, "", NULL);
    show_number("Discarded events:", report->lost, "", NULL);
    if (channel->overwrite) {
        show_number("Overwritten:", report->overwritten, " events", NULL);
        show_number("Lost packets:", report->overwritten_blocks, "", NULL);
    }
    show_number("Written:", report->bytes_written, " bytes", NULL);
    show_number("Buffer fill:", report->fill_percent, "%", NULL);
    if (domain_is_in_programs(channel->domain))
        show_memory(reply, channel, listing->memory);
    say_nothing();
    say("    Recording event rules:");
    if (!channel->rules.count)
        say("      None");
    VECTOR_FOR_EACH(rule, &channel->rules)
        show_rule(rule);
    say_nothing();
}

static void show_map(const struct map_config *map)
{
    say("- Map channel %s: %u keys of %s, counted %s%s", map->name, map->most_keys,
        map_value_type_names[map->value_type],
        map->counts_each_match ? "per-rule-match" : "per-event",
        !map->per_process ? ""
        : map->drops_dead ? ", for each process until it ends"
                          : ", for each process");
    say_nothing();
}

static void show_domain(const struct reply *reply, const struct listing *listing,
                        enum domain domain)
{
    const struct session_config *config = reply->session.config;

    say("=== Domain: %s ===", domain_table[domain].title);
    say_nothing();
    if (domain_is_in_programs(domain)) {
        say("Buffering scheme: per-%s",
            config_next_channel(config, domain).per_process ? "process" : "user");
        say("Programs attached: %u", reply->report.programs);
        say_nothing();
    }
    say("Tracked process attributes");
    for (int id = 0; id < TRACKED_ID_COUNT; id++)
        if (domain_tracks(domain, id))
            show_tracker(id, &config->trackers[domain][id]);
    say_nothing();
    say("Channels:");
    say(RULE);
    VECTOR_FOR_EACH(channel, &config->channels)
        if (listing_has_channel(listing, channel, domain))
            show_channel(reply, listing, channel);
    VECTOR_FOR_EACH(map, &config->maps)
        if (listing_has_map(listing, map, domain))
            show_map(map);
}

static void show_logging_domain(const struct channel_config *channel)
{
    say("=== Domain: %s ===", logging_domain_of_channel(channel)->title);
    say_nothing();
    say("Event rules, in the user-space channel %s:", channel->name);
    VECTOR_FOR_EACH(rule, &channel->rules)
        show_rule(rule);
    say_nothing();
}

void show_session(const struct reply *reply, const struct listing *listing)
{
    const struct session_config *config = reply->session.config;

    is_compact = listing->is_compact;
    show_heading("Recording session", ":", &reply->session);
    say_nothing();
    if (config->rotate_every_us || config->rotate_every_bytes) {
        say("Automatic rotation schedules:");
        if (config->rotate_every_us)
            say("    timer period: %" PRIu64 " us", config->rotate_every_us);
        if (config->rotate_every_bytes)
            say("    size threshold: %" PRIu64 " bytes", config->rotate_every_bytes);
        say_nothing();
    }
    if (listing->only_domains) {
        say("Domains:");
        say(RULE);
    }
    FOR_EACH_DOMAIN(domain) {
        if (!listing_has_domain(listing, config, domain))
            continue;
        if (listing->only_domains)
            say("  - %s", domain_table[domain].list_name);
        else
            show_domain(reply, listing, domain);
    }
    VECTOR_FOR_EACH(domain, &logging_domains) {
        const struct channel_config *channel = listed_logging_channel(listing, config, domain);

        if (channel && listing->only_domains)
            say("  - %s", domain->title);
        else if (channel)
            show_logging_domain(channel);
    }
}

void show_programs(const struct reply *reply, bool with_fields)
{
    say("UST events:");
    say(RULE);
    if (!reply->programs.count)
        say("None");
    VECTOR_FOR_EACH(program, &reply->programs) {
        say_nothing();
        say("PID: %d - Name: %s", program->pid, program->name);
        VECTOR_FOR_EACH(event, &program->events) {
            say("      %s (loglevel: %s (%d)) (type: tracepoint)", event->name,
                level_name(event->level), event->level);
            VECTOR_FOR_EACH(field, &event->fields)
                if (with_fields)
                    say("        field: %s (%s)%s", field->name, field->type,
                        field->filter_only ? " [no write]" : "");
        }
    }
    say_nothing();
}

void show_kernel_events(const struct reply *reply, bool syscalls)
{
    say("%s", syscalls ? "System calls:" : "Kernel events:");
    say(RULE);
    VECTOR_FOR_EACH(name, &reply->names)
        say("      %s%s", *name, syscalls ? "" : " (type: tracepoint)");
    say_nothing();
}

void tell_outcome(struct element *session, const struct session_report *report, bool just_stopped)
{
    const struct channel_report total = session_report_total(report);

    describe_counts(session, &total);
    /* A session that has only maps records no event. */
    just_stopped &= report->channels.count > 0;
    if (just_stopped)
        say("Events: %s recorded, %s lost%s%s%s", show_count(total.recorded).text,
            show_count(total.lost).text, total.overwritten ? ", " : "",
            total.overwritten ? show_count(total.overwritten).text : "",
            total.overwritten ? " overwritten" : "");
    if (just_stopped && !total.recorded && !total.lost && !total.overwritten &&
        !report->problems.count && !report->idle_rules.count)
        say("If you expected some, check the session's filters and trackers. A program needs the "
            "same LTTNG_HOME, and one built with LTTng needs `sillage env`.");
    warn_of_problems(report);
    VECTOR_FOR_EACH(rule, &report->idle_rules)
        if (just_stopped)
            warn(*rule);
}
