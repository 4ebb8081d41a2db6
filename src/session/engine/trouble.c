#include "session/engine/trouble.h"

#include "base/units.h"
#include "session/engine/engine.h"
#include "shared/plug_in_names.h"
#include "sources/patch/return_points.h"

void engine_note_missed(struct engine *engine, struct error *cause)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (session_traces_programs(*session))
            session_note_missed(*session, error_copy(cause));
    }
    error_free(cause);
}

static const char *attach_remedy(int number)
{
    switch (number) {
    case ENOMEM:
    case EAGAIN:
        return "Raise the program's `ulimit -v` and `ulimit -l`, or ask for smaller buffers.";
    case ENOSPC:
        return "Raise kernel.shmmni and kernel.shmall with sysctl.";
    case EPROTO:
        return "The program has the library of another release of Sillage. Restart or relink it.";
    default:
        return "It has probably changed its user or sandboxed itself. Start tracing before the "
               "program, or trace it from root's daemon.";
    }
}

static struct error *explain_plug_in(const char *who, const struct trouble *trouble)
{
    switch (trouble->number) {
    case PLUG_IN_ONLY_IN_TRACER:
        return error_remedy(error_new("%s lacks the session's clock plug-in, so its events have "
                                      "the times of earlier ones",
                                      who),
                            "Set " CLOCK_PLUG_IN_VARIABLE " for the program too.");
    case PLUG_IN_ONLY_IN_PROGRAM:
        return error_remedy(error_new("%s has a clock plug-in that the session lacks, so its "
                                      "events have the machine's times",
                                      who),
                            "Start the daemon, or `record`, with " CLOCK_PLUG_IN_VARIABLE " set.");
    default:
        return error_remedy(error_new("%s could not load a plug-in: %s", who, trouble->detail),
                            "Correct its " CLOCK_PLUG_IN_VARIABLE " or " CPU_PLUG_IN_VARIABLE ".");
    }
}

static struct error *explain_too_large(const struct trouble *trouble, const struct session *session,
                                       const struct channel_config *channel)
{
    struct error *error =
        error_new("An event %s of %s did not fit in a sub-buffer of channel %s", trouble->detail,
                  show_size(trouble->number).text, channel->name);
    uint64_t size = channel->block_size;

    while (size < (uint64_t)trouble->number + RECORD_EXTENDED_HEADER + RECORD_SLACK &&
           size <= RING_MAX_BLOCK_SIZE)
        size *= 2;
    if (size > RING_MAX_BLOCK_SIZE)
        return error_remedy(error, "No event can be larger than %s.",
                            show_size(RING_MAX_BLOCK_SIZE).text);
    return session->engine->policy.advise_larger_blocks(error, channel, size);
}

struct error *trouble_explain_static(const char *name)
{
    return error_remedy(
        error_new("%s is not patched, because it is linked statically: recording needs a second C "
                  "library in it, and the two would overwrite each other's thread-local storage",
                  name),
        "Link it dynamically, or use --sample.");
}

static struct error *explain_unpatched(const char *who, int number)
{
    if (number == ENOEXEC)
        return error_remedy(error_new("%s calls patched functions from code that it has generated, "
                                      "and those calls are not recorded",
                                      who),
                            "--sample shows their time.");
    if (number == E2BIG)
        return error_remedy(error_new("%s calls patched functions from over %s places, and its "
                                      "calls from further ones are not recorded",
                                      who, show_count(RETURN_POINT_COUNT).text),
                            "Choose fewer functions with --function.");
    return error_remedy(
        number == EPERM
            ? error_new("%s is not patched, because it is under a seccomp filter of its own", who)
            : error_system(number, "%s is not patched, because it could not ask `record` how", who),
        "Run `sillage record` inside its sandbox or container, or use --sample.");
}

static struct error *explain(const struct trouble *trouble, const struct session *session,
                             const struct channel_config *channel)
{
    AUTO_FREE char *who = trouble->pid
                              ? format_string("%s (process %d)", trouble->program, trouble->pid)
                              : copy_string(trouble->detail);
    const char *remedy = attach_remedy(trouble->number);

    /* The program goes on with the rules that it has, and those of this session are still right. */
    if (session->changed_at - session->engine->time_offset < trouble->rules_read_at &&
        (trouble->kind == TROUBLE_NO_SYSCALLS || trouble->kind == TROUBLE_RULES ||
         (trouble->kind == TROUBLE_MEMORY && !*trouble->detail)))
        return NULL;
    switch (trouble->kind) {
    case TROUBLE_BUFFER:
        return error_remedy(error_system(trouble->number, "%s could not attach to %s%s", who,
                                         channel ? "channel " : "its buffers",
                                         channel ? channel->name : ""),
                            "%s", remedy);
    case TROUBLE_RULES:
        if (trouble->number == EXDEV)
            return error_remedy(
                error_new("%s could not attach: it has left the IPC namespace that it began in",
                          who),
                "Start tracing before the program.");
        return error_remedy(
            error_system(trouble->number, "%s could not attach: it cannot read the rules", who),
            "%s", remedy);
    case TROUBLE_MEMORY:
        return error_remedy(error_system(trouble->number, "%s could not attach%s%s", who,
                                         *trouble->detail ? " for " : "", trouble->detail),
                            "%s", remedy);
    case TROUBLE_CATALOG:
        return error_remedy(
            error_new("%s has too many kinds of event, so %s and others were counted as lost", who,
                      trouble->detail),
            "A channel has room for %d kinds, or %s of their descriptions, from programs that "
            "have over %d each. Enable fewer, or spread them over several channels.",
            CATALOG_CAPACITY / 2, show_size(CATALOG_HEAP_SIZE / 2).text, CATALOG_CAPACITY / 32);
    case TROUBLE_OTHER_USER:
        return error_remedy(error_new("%s is not traced, because it runs as another user or with "
                                      "more privileges than `record`",
                                      who),
                            "Run `sillage record` as root, and the program without its "
                            "set-user-ID bit or capabilities.");
    case TROUBLE_TOO_LARGE:
        return channel && trouble->number > 0 ? explain_too_large(trouble, session, channel) : NULL;
    case TROUBLE_COUNTER:
        return error_remedy(
            error_new("%s could not read a perf counter, so its events have 2^64 - 1 there", who),
            "Check the program's `ulimit -n`, its sandbox, and kernel.perf_event_paranoid.");
    case TROUBLE_NO_SYSCALLS:
        return error_remedy(error_new("%s is in a sandbox or in real-time mode, so it keeps the "
                                      "rules that it had on entering",
                                      who),
                            "Set the session up and start it before that program.");
    case TROUBLE_LATE_WATCHER:
        return error_remedy(
            error_new("%s (process %d) was stopped or kept from running when the rules "
                      "changed, so its first events after that may be missing",
                      trouble->detail, trouble->pid),
            "A program that is rebuilt with Sillage's headers has no such gap.");
    case TROUBLE_UNPATCHED:
        return trouble->number == ELIBACC ? trouble_explain_static(trouble->detail)
                                          : explain_unpatched(who, trouble->number);
    case TROUBLE_PLUG_IN:
        return explain_plug_in(who, trouble);
    case TROUBLE_STATE:
        if (trouble->number != ENOSPC)
            return error_system(trouble->number, "%s could not keep or tell all its state", who);
        return error_remedy(
            error_new("%s has more state than it can keep, so later sessions lack some", who),
            "A program keeps 16 MiB. Call sillage_state_gone() for what is gone, or name fewer "
            "events in SILLAGE_STATE.");
    case TROUBLE_NO_CLOCK:
        return error_remedy(
            error_new("%s has forbidden itself to read the clock, so it is no longer traced", who),
            "Strict seccomp and PR_SET_TSC do that. A seccomp filter does not.");
    default:
        return NULL;
    }
}

struct error *trouble_explain(const struct trouble *trouble, const struct session *session,
                              const struct channel_config *channel)
{
    const bool is_counted = trouble->kind == TROUBLE_CATALOG ||
                            trouble->kind == TROUBLE_TOO_LARGE || trouble->kind == TROUBLE_COUNTER;

    return error_code(explain(trouble, session, channel), is_counted ? 0 : PROBLEM_PROGRAM_MISSED);
}
