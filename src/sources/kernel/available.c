#include "sources/kernel/available.h"

#include "base/glob.h"
#include "base/nearest.h"
#include "base/starts_with.h"
#include "sources/kernel/kernel.h"
#include "sources/kernel/names.h"
#include "sources/kernel/statedump.h"
#include "sources/kernel/tracefs.h"

static void add(available_vector *available, const char *system, const char *event)
{
    struct available_event *added = VECTOR_ADD(available);

    added->system = copy_string(system);
    added->event = copy_string(event);
    added->matched = added->name = rename_event(system, event);
    if (strcmp(system, SYSCALL_SYSTEM) == 0) {
        const char *call = strchr(added->name + strlen("syscall_"), '_');

        added->kind = RULE_SYSCALL;
        added->matched = call ? call + 1 : added->name;
    }
}

struct error *available_read(int root, available_vector *available)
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
            add(available, system, line);
    }
    for (enum statedump_event event = 0; event < STATEDUMP_EVENT_COUNT; event++)
        add(available, STATEDUMP_SYSTEM, statedump_events[event].name);
    return NULL;
}

void available_free(available_vector *available)
{
    VECTOR_FOR_EACH(event, available) {
        free(event->system);
        free(event->event);
        free(event->name);
    }
    VECTOR_FREE(available);
}

bool rule_matches(const struct rule_config *rule, const struct available_event *event)
{
    if (rule->kind != event->kind)
        return false;

    const size_t length = strlen(event->matched);

    VECTOR_FOR_EACH(exclusion, &rule->exclusions)
        if (glob_matches(*exclusion, event->matched, length) ||
            (starts_with(*exclusion, "syscall_") &&
             glob_matches(*exclusion, event->name, strlen(event->name))))
            return false;
    return glob_matches(rule->name, event->matched, length);
}

static struct error *read_current(available_vector *available)
{
    AUTO_CLOSE int root = -1;

    TRY(tracefs_open(&root));
    return available_read(root, available);
}

static int compare_matched(const void *left, const void *right)
{
    return strcmp(((const struct available_event *)left)->matched,
                  ((const struct available_event *)right)->matched);
}

struct error *kernel_list(enum rule_kind kind, string_vector *names)
{
    AUTO_AVAILABLE available_vector available = {0};
    const char *last = "";

    TRY(read_current(&available));
    qsort(available.items, available.count, sizeof *available.items, compare_matched);
    VECTOR_FOR_EACH(event, &available) {
        if (event->kind == kind && strcmp(event->matched, last) != 0) {
            last = event->matched;
            *VECTOR_ADD(names) = copy_string(last);
        }
    }
    return NULL;
}

/* NULL if the rule matches an event. */
static struct error *explain_idle(const struct rule_config *rule, const available_vector *available)
{
    const bool syscall = rule->kind == RULE_SYSCALL;
    struct nearest nearest = {.typed = rule->name};
    const char *meant = NULL;

    VECTOR_FOR_EACH(event, available) {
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
                            void (*keep)(void *data, struct error *explanation), void *data)
{
    AUTO_AVAILABLE available_vector available = {0};
    AUTO(error_free) struct error *unavailable = read_current(&available);

    VECTOR_FOR_EACH(rule, &channel->rules) {
        struct error *explanation =
            unavailable || !rule->enabled || rule->location ? NULL : explain_idle(rule, &available);

        if (explanation)
            keep(data, explanation);
    }
}

struct error *kernel_describe(char **summary)
{
    AUTO_CLOSE int root = -1;
    AUTO_AVAILABLE available_vector available = {0};
    size_t syscall_events = 0;

    TRY(tracefs_open(&root));
    TRY(available_read(root, &available));
    VECTOR_FOR_EACH(event, &available)
        syscall_events += event->kind == RULE_SYSCALL;
    *summary = format_string("%zu tracepoints, %zu system calls, %skprobes, %suprobes",
                             available.count - syscall_events, syscall_events / 2,
                             tracefs_has(root, "kprobe_events") ? "" : "no ",
                             tracefs_has(root, "uprobe_events") ? "" : "no ");
    return NULL;
}
