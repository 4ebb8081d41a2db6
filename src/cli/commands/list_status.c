/* `sillage list`, and `sillage status`, which lists the current session. */
#include "cli/session/current.h"
#include "cli/session/listing_loggers.h"
#include "cli/session/listing_text.h"

static struct error *list_sessions(const struct listing *listing)
{
    AUTO_REPLY struct reply reply = {0};
    struct element *sessions = add_list(result(), "sessions");

    TRY(ask_about(REQUEST_LIST_SESSIONS, NULL, &reply));
    show_sessions(&reply, listing);
    for (size_t i = reply.sessions.count; i--;)
        describe_session(sessions, &reply.sessions.items[i]);
    return NULL;
}

static struct error *list_session(const char *name, const struct listing *listing)
{
    AUTO_REPLY struct reply reply = {0};
    struct element *sessions = add_list(result(), "sessions");
    bool has_channel = !listing->channel;

    TRY(ask_about(REQUEST_REPORT, name, &reply));
    VECTOR_FOR_EACH(channel, &reply.session.config->channels)
        has_channel |= listing->domains[channel->domain] &&
                       listing_has_channel(listing, channel, channel->domain);
    if (!has_channel)
        return error_new("Channel %s not found in session %s", listing->channel, name);
    if (listing->map && !session_config_find_map(reply.session.config, DOMAIN_USER, listing->map) &&
        !session_config_find_map(reply.session.config, DOMAIN_KERNEL, listing->map))
        return error_new("Map channel %s not found in session %s", listing->map, name);
    show_session(&reply, listing);
    describe_session_fully(sessions, &reply, listing);
    warn_of_problems(&reply.report);
    return NULL;
}

static struct error *list_kernel_events(struct element *domains, bool syscalls)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(syscalls ? REQUEST_LIST_SYSCALLS : REQUEST_LIST_TRACEPOINTS, NULL, &reply));
    show_kernel_events(&reply, syscalls);
    describe_kernel_events(domains, &reply, syscalls);
    return NULL;
}

static struct error *list_loggers(struct element *domains, const struct logging_domain *domain)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_LIST_LOGGERS, NULL, &reply));
    show_loggers(&reply, domain);
    describe_loggers(domains, &reply, domain);
    return NULL;
}

static struct error *list_available_events(const struct arguments *arguments)
{
    AUTO_REPLY struct reply reply = {0};
    struct element *domains = add_list(result(), "domains");
    bool with_fields = option_given(arguments, "fields");

    if (option_given(arguments, "kernel"))
        TRY(list_kernel_events(domains, option_given(arguments, "syscall")));
    VECTOR_FOR_EACH(domain, &logging_domains)
        if (option_given(arguments, rule_kind_names[domain->kind]))
            TRY(list_loggers(domains, domain));
    if (!option_given(arguments, "userspace"))
        return NULL;
    TRY(ask_about(REQUEST_LIST_PROGRAMS, NULL, &reply));
    show_programs(&reply, with_fields);
    describe_programs(domains, &reply, with_fields);
    return NULL;
}

static struct error *require(const struct arguments *arguments, const char *option, bool condition,
                             const char *need)
{
    if (condition || !option_given(arguments, option))
        return NULL;
    return error_new("--%s needs %s", option, need);
}

static struct error *read_listing(const struct arguments *arguments, struct listing *listing)
{
    const bool user = option_given(arguments, "userspace"),
               kernel = option_given(arguments, "kernel");
    int memory = MEMORY_UNASKED, is_compact = false;

    TRY(option_word(arguments, "mem-usage", OPTION_WORDS("total", "compact", "full"), &memory));
    TRY(option_word(arguments, "style", OPTION_WORDS("breathe", "compact"), &is_compact));

    const bool has_all = !user && !kernel && !chosen_logging_domain(arguments);
    *listing = (struct listing){
        .domains = {[DOMAIN_USER] = user || has_all, [DOMAIN_KERNEL] = kernel || has_all},
        .only_domains = option_given(arguments, "domain"),
        .is_compact = is_compact,
        .memory = memory,
        .channel = option_value(arguments, "channel"),
        .map = option_value(arguments, "map-channel"),
    };
    VECTOR_FOR_EACH(domain, &logging_domains)
        if (has_all || option_given(arguments, rule_kind_names[domain->kind]))
            listing->logging_kinds |= 1u << domain->kind;
    return NULL;
}

static struct error *run_list(struct arguments *arguments)
{
    const char *name = arguments->operands[0];
    bool user = option_given(arguments, "userspace"), kernel = option_given(arguments, "kernel");
    struct listing listing;

    TRY(read_listing(arguments, &listing));
    TRY(require(arguments, "mem-usage", name, "a session's name"));
    TRY(require(arguments, "channel", name, "a session's name"));
    TRY(require(arguments, "map-channel", name, "a session's name"));
    TRY(require(arguments, "domain", name, "a session's name"));
    TRY(require(arguments, "fields", user && !name, "--userspace, and no session"));
    TRY(require(arguments, "syscall", kernel && !name, "--kernel, and no session"));
    if (name)
        return list_session(name, &listing);
    return user || kernel || chosen_logging_domain(arguments) ? list_available_events(arguments)
                                                              : list_sessions(&listing);
}

static struct error *run_status(struct arguments *arguments)
{
    struct listing listing;
    const char *name;

    TRY(read_listing(arguments, &listing));
    TRY(choose_session(arguments->operands[0], &name));
    return list_session(name, &listing);
}

/* clang-format off */
#define LISTING_OPTIONS \
    {"channel", 'c', "CHANNEL", "Only this channel of the session", .completion = COMPLETE_CHANNEL}, \
    {"map-channel", 0, "CHANNEL", .help = "Only this map channel of the session"}, \
    {"mem-usage", 0, "DETAIL", \
     .help = "Each channel's memory: its total, compact for each owner, or full for each CPU"}, \
    {"style", 0, "STYLE", .help = "breathe (the default), or compact for no empty lines"}, \
    {"no-truncate", .help = "The same as without it: no line is ever cut"}
/* clang-format on */

static const struct command_option options[] = {
    DOMAIN_OPTIONS,
    LOGGING_OPTIONS,
    {"fields", 'f', .help = "With --userspace, each event's fields too"},
    {"syscall", 'S', .help = "With --kernel, the system calls"},
    LISTING_OPTIONS,
    {"domain", 'd', .help = "Only the session's domains"},
    {0},
};

const struct command list_command = {
    .name = "list",
    .synopsis = "\nSESSION [--channel=CHANNEL | --domain]\n--userspace [--fields]\n"
                "--kernel [--syscall]\n(--jul | --log4j | --log4j2 | --python)",
    .summary = "List sessions, one session's rules, or the events on offer",
    .options = options,
    TAKES_A_SESSION,
    .run = run_list,
};

const struct command status_command = {
    .name = "status",
    .synopsis = "[SESSION]",
    .summary = "Show the current session, its counts and its problems",
    .description = "Shows the channels and rules, the events recorded and lost, how full the "
                   "buffers are, and the programs attached. Whatever keeps events out, such as a "
                   "full disk or a program that could not attach, is a warning with its remedy.",
    .options =
        (const struct command_option[]){DOMAIN_OPTIONS, LOGGING_OPTIONS, LISTING_OPTIONS, {0}},
    TAKES_A_SESSION,
    .run = run_status,
};
