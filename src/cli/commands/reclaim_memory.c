/* `sillage reclaim-memory`. */
#include "base/units.h"
#include "cli/session/current.h"

#include <inttypes.h>

static void tell_reclaimed(const struct reply *reply)
{
    struct element *channels = add_list(result(), "reclaim_channels");
    uint64_t total = 0;

    VECTOR_FOR_EACH(reclaimed, &reply->reclaimed) {
        struct element *channel = add_object(channels, "channel");
        uint64_t blocks = 0;

        VECTOR_FOR_EACH(config, &reply->session.config->channels)
            if (domain_is_in_programs(config->domain) && strcmp(config->name, reclaimed->name) == 0)
                blocks = (reclaimed->bytes + config->block_size - 1) / config->block_size;
        say("Channel %s: %" PRIu64 " sub-buffer%s reclaimed (%s)", reclaimed->name, blocks,
            blocks == 1 ? "" : "s", show_size(reclaimed->bytes).text);
        if (reclaimed->dropped_events)
            say("  %s events were in them, and count as overwritten",
                show_count(reclaimed->dropped_events).text);
        add_text(channel, "name", reclaimed->name);
        add_number(channel, "reclaimed_subbuffers", blocks);
        add_number(channel, "pending_subbuffers", 0);
        add_number(channel, "reclaimed_bytes", reclaimed->bytes)->json_only = true;
        add_number(channel, "overwritten_events", reclaimed->dropped_events)->json_only = true;
        total += reclaimed->bytes;
    }
    say("Total: %s reclaimed", show_size(total).text);
}

static struct error *run_reclaim_memory(struct arguments *arguments)
{
    AUTO_REPLY struct reply reply = {0};
    struct request request = {
        REQUEST_RECLAIM_MEMORY,
        .channels = {.items = arguments->operands, .count = arguments->operand_count}};
    uint64_t age_ns = 0;

    if (!option_given(arguments, "userspace"))
        return error_remedy(error_new("Please specify a domain"), "Give --userspace.");
    if (option_given(arguments, "all") == (arguments->operand_count > 0))
        return error_new("Give either the names of channels or --all");
    TRY(option_duration(arguments, "older-than", 1000, &age_ns));
    request.age_us = age_ns / 1000 + (age_ns % 1000 != 0);
    TRY(choose_session(option_value(arguments, "session"), &request.session));
    TRY(ask_daemon(&request, &reply));
    tell_reclaimed(&reply);
    return NULL;
}

static const struct command_option options[] = {
    {"userspace", 'u', .help = "In the user-space domain, the only one that has it"},
    SESSION_OPTION,
    {"all", 'a', .help = "Every channel"},
    {"older-than", 0, "AGE", .help = "Only sub-buffers whose last event is this old"},
    {"no-wait", .help = "The same as without it: the memory is free when the daemon answers"},
    {0},
};

const struct command reclaim_memory_command = {
    .name = "reclaim-memory",
    .synopsis = "--userspace [--older-than=AGE] (--all | CHANNEL...)",
    .summary = "Give the memory of idle buffers back to the system",
    .description = "Writes out what the buffers hold, and frees their pages, while programs go on "
                   "recording. A snapshot session that overwrites has nowhere to write, so it "
                   "loses those events: give --older-than to keep the recent ones.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_CHANNEL,
    .has_result = true,
    .run = run_reclaim_memory,
};
