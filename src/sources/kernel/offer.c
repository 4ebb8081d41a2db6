#include "sources/kernel/offer.h"

#include "base/glob.h"
#include "base/nearest.h"
#include "sources/kernel/kernel.h"
#include "sources/kernel/names.h"
#include "sources/kernel/statedump.h"
#include "sources/kernel/tracefs.h"

static void add(offer_vector *offer, const char *system, const char *event)
{
    struct offered_event *offered = VECTOR_ADD(offer);

    offered->system = copy_string(system);
    offered->event = copy_string(event);
    offered->matched = offered->name = rename_event(system, event);
    if (strcmp(system, SYSCALL_SYSTEM) == 0) {
        const char *call = strchr(offered->name + strlen("syscall_"), '_');

        offered->kind = RULE_SYSCALL;
        offered->matched = call ? call + 1 : offered->name;
    }
}

struct error *offer_read(int root, offer_vector *offer)
{
    /* Probes come and go, and those that were there at either moment are left out. */
    AUTO_FREE char *probes_before = tracefs_read(root, "dynamic_events");
    AUTO_FREE char *events = tracefs_read(root, "available_events");

    if (!events)
        return error_remedy(error_system(errno, "Cannot list the kernel's events"),
                            "A kernel in lockdown=confidentiality mode cannot be traced.");

    AUTO_FREE char *probes_after = tracefs_read(root, "dynamic_events");

    FOR_EACH_LINE(line, events)
    {
        const char *system = strsep(&line, ":");
        AUTO_FREE char *probe = line ? format_string(":%s/%s ", system, line) : NULL;

        if (probe && !strstr(probes_before ?: "", probe) && !strstr(probes_after ?: "", probe) &&
            strcmp(system, "synthetic") != 0 && strcmp(system, "user_events") != 0)
            add(offer, system, line);
    }
    for (enum statedump_event event = 0; event < STATEDUMP_EVENT_COUNT; event++)
        add(offer, STATEDUMP_SYSTEM, statedump_events[event].name);
    return NULL;
}

void offer_free(offer_vector *offer)
{
    VECTOR_FOR_EACH(event, offer) {
        free(event->system);
        free(event->event);
        free(event->name);
    }
    VECTOR_FREE(offer);
}

bool rule_matches(const struct rule_config *rule, const struct offered_event *event)
{
    if (rule->kind != event->kind)
        return false;

    const size_t length = strlen(event->matched);

    VECTOR_FOR_EACH(exclusion, &rule->exclusions)
        if (glob_matches(*exclusion, event->matched, length))
            return false;
    return glob_matches(rule->name, event->matched, length);
}

static struct error *read_current(offer_vector *offer)
{
    AUTO_CLOSE int root = -1;

    TRY(tracefs_open(&root));
    return offer_read(root, offer);
}

static int compare_matched(const void *left, const void *right)
{
    return strcmp(((const struct offered_event *)left)->matched,
                  ((const struct offered_event *)right)->matched);
}

struct error *kernel_list(enum rule_kind kind, string_vector *names)
{
    AUTO_OFFER offer_vector offer = {0};
    const char *last = "";

    TRY(read_current(&offer));
    qsort(offer.items, offer.count, sizeof *offer.items, compare_matched);
    VECTOR_FOR_EACH(event, &offer) {
        if (event->kind == kind && strcmp(event->matched, last) != 0) {
            last = event->matched;
            *VECTOR_ADD(names) = copy_string(last);
        }
    }
    return NULL;
}

/* NULL if the rule matches an event. */
static struct error *explain_idle(const struct rule_config *rule, const offer_vector *offer)
{
    const bool syscall = rule->kind == RULE_SYSCALL;
    struct nearest nearest = {.typed = rule->name};
    const char *meant = NULL;

    VECTOR_FOR_EACH(event, offer) {
        if (rule_matches(rule, event))
            return NULL;
        if (event->kind != rule->kind)
            continue;
        nearest_offer(&nearest, event->matched);
        /* The names that ftrace and perf show are likely mistakes, however far from ours. */
        if (strcmp(event->event, rule->name) == 0 || strcmp(event->name, rule->name) == 0)
            meant = event->matched;
    }

    struct error *error = error_new("The rule `%s` matches no %s of this kernel", rule->name,
                                    syscall ? "system call" : "tracepoint");

    if (meant || nearest.best)
        return error_remedy(error, "Did you mean `%s`?", meant ?: nearest.best);
    return error_remedy(error, "`sillage list --kernel%s` lists them.",
                        syscall ? " --syscall" : "");
}

void kernel_find_idle_rules(const struct channel_config *channel,
                            void (*keep)(void *owner, struct error *explanation), void *owner)
{
    AUTO_OFFER offer_vector offer = {0};
    AUTO(error_free) struct error *unavailable = read_current(&offer);

    VECTOR_FOR_EACH(rule, &channel->rules) {
        struct error *explanation =
            unavailable || !rule->enabled || rule->location ? NULL : explain_idle(rule, &offer);

        if (explanation)
            keep(owner, explanation);
    }
}

struct error *kernel_describe(char **summary)
{
    AUTO_CLOSE int root = -1;
    AUTO_OFFER offer_vector offer = {0};
    size_t syscall_events = 0;

    TRY(tracefs_open(&root));
    TRY(offer_read(root, &offer));
    VECTOR_FOR_EACH(event, &offer)
        syscall_events += event->kind == RULE_SYSCALL;
    *summary = format_string("%zu tracepoints, %zu system calls, %skprobes, %suprobes",
                             offer.count - syscall_events, syscall_events / 2,
                             tracefs_has(root, "kprobe_events") ? "" : "no ",
                             tracefs_has(root, "uprobe_events") ? "" : "no ");
    return NULL;
}
