#include "sources/kernel/selection.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/starts_with.h"
#include "config/refusal.h"
#include "shared/context/context.h"
#include "sources/kernel/available.h"
#include "sources/kernel/condition.h"
#include "sources/kernel/counters.h"
#include "sources/kernel/kernel.h"
#include "sources/kernel/paths.h"
#include "sources/kernel/statedump.h"

/* The kernel takes a filter of less than a page. */
#define LONGEST_FILTER 4095

struct selector {
    const struct tracefs_instance *instance;
    available_vector available;
    selection_vector *selection;
    bool has_twins;    /* for stacks or counters */
    struct map places; /* from the hash of an event's name in the kernel to its index, plus one */
};

/* One rule on its way over the events that it matches. */
struct application {
    const struct rule_config *rule;
    struct filter_node *filter;
    const struct filter_node *absent; /* a field that some event lacked */
    struct nearest nearest;
    bool applied;
};

static void selector_free(struct selector *selector)
{
    available_free(&selector->available);
    map_free(&selector->places);
}
#define AUTO_SELECTOR __attribute__((cleanup(selector_free)))

static struct error *select_event(struct selector *selector, const char *system, const char *event,
                                  const char *name, struct selected_event **found)
{
    AUTO_FREE char *directory = format_string("%s/%s", system, event);
    const uint64_t key = hash_bytes(directory, strlen(directory));
    const size_t place = map_get(&selector->places, key);
    struct probe_event stand_in;

    if (place) {
        *found = &selector->selection->items[place - 1];
        return NULL;
    }

    struct selected_event *selected = *found = VECTOR_ADD(selector->selection);

    map_set(&selector->places, key, selector->selection->count);
    selected->name = copy_string(name);
    if (strcmp(system, STATEDUMP_SYSTEM) == 0)
        return NULL;
    TRY(layout_read(selector->instance->root, system, event, &selected->layout));
    selected->twin = selected->origin = selected->layout.type;
    if (strcmp(system, SYSCALL_SYSTEM) == 0)
        selected->kind = starts_with(event, "sys_enter") ? HIT_SYSCALL_ENTRY : HIT_SYSCALL_EXIT;
    if (paths_define_probe(selector->instance, event, !selector->has_twins, &selected->layout,
                           &stand_in))
        selected->directory = format_string(PROBE_GROUP "/%s", stand_in.event);
    else
        selected->directory = TAKE(directory);
    return NULL;
}

static struct error *add_filter(struct application *application, struct selected_event *event)
{
    AUTO_BUFFER struct buffer condition = {0};
    const struct filter_node *absent;

    TRY(condition_translate(application->rule->filter, application->filter, &event->layout,
                            &condition, &absent));
    if (absent) {
        if (application->absent != absent)
            application->nearest = (struct nearest){.typed = absent->text};
        application->absent = absent;
        VECTOR_FOR_EACH(field, &event->layout.fields)
            nearest_offer(&application->nearest, field->shown.name);
        return NULL;
    }
    if (!event->directory)
        return NULL;
    buffer_printf(&event->filter, "%s%s", event->filter.size ? " || " : "", condition.data);
    if (event->filter.size > LONGEST_FILTER)
        return error_remedy(error_new("The filters on `%s` are too long for the kernel, which "
                                      "takes %d bytes",
                                      event->name, LONGEST_FILTER),
                            "Record more, and narrow it down with `sillage view --filter`.");
    event->shown = application->applied = true;
    return NULL;
}

static struct error *apply(struct selector *selector, struct application *application,
                           const char *system, const char *event, const char *name)
{
    struct selected_event *selected;

    TRY(select_event(selector, system, event, name, &selected));
    if (application->filter)
        return error_code(add_filter(application, selected), REFUSED_FILTER);
    selected->shown = selected->unfiltered = true;
    return NULL;
}

static struct error *filter_fits_nothing(const struct application *application)
{
    const struct filter_node *absent = application->absent;
    const char *nearest = application->nearest.best;
    struct error *error =
        filter_error(application->rule->filter, absent->position, absent->length,
                     "No event of the rule `%s` has a field `%s` that can be compared in this way",
                     application->rule->name, absent->text);

    if (nearest && strcmp(nearest, absent->text) != 0)
        error = error_remedy(error, "Did you mean `%s`?", nearest);
    else
        error = error_remedy(error, "Record without the filter, and `sillage view` shows the "
                                    "events' fields.");
    return error_code(error, REFUSED_FILTER);
}

/* A uprobe serves either tracefs or perf, so its twin is another at the same place. */
static struct error *mark_probe(struct selector *selector, const struct rule_config *rule,
                                const char *event, const char *name)
{
    AUTO_FREE char *twin_name = format_string("twin of %s", rule->name);
    AUTO_LAYOUT struct kernel_layout layout = {0};
    struct rule_config twin_rule = *rule;
    struct selected_event *selected;
    struct probe_events twins = {0};

    TRY(select_event(selector, PROBE_GROUP, event, name, &selected));
    selected->kind = rule->kind == RULE_USERSPACE_PROBE ? HIT_UPROBE : HIT_KPROBE;
    if (selected->kind != HIT_UPROBE || !selector->has_twins)
        return NULL;
    twin_rule.name = twin_name;
    TRY(probes_define(selector->instance, &twin_rule, &twins));
    TRY(layout_read(selector->instance->root, PROBE_GROUP, twins.items->event, &layout));
    selected->twin = layout.type;
    return NULL;
}

static struct error *select_rule(struct selector *selector, const struct rule_config *rule)
{
    AUTO(filter_node_free) struct filter_node *filter = NULL;
    struct probe_events probes = {0};

    if (rule->filter)
        TRY(error_code(filter_parse(rule->filter, &filter), REFUSED_FILTER));

    struct application application = {.rule = rule, .filter = filter};

    if (rule->location)
        TRY(probes_define(selector->instance, rule, &probes));
    for (size_t at = 0; at < probes.count; at++) {
        AUTO_FREE char *name = format_string("%s%s", rule->name, probes.items[at].suffix);

        TRY(mark_probe(selector, rule, probes.items[at].event, name));
        TRY(apply(selector, &application, PROBE_GROUP, probes.items[at].event, name));
    }
    VECTOR_FOR_EACH(event, &selector->available)
        if (rule_matches(rule, event))
            TRY(apply(selector, &application, event->system, event->event, event->name));
    return application.absent && !application.applied ? filter_fits_nothing(&application) : NULL;
}

struct error *selection_make(const struct tracefs_instance *instance,
                             const struct channel_config *channel, const struct contexts *contexts,
                             selection_vector *selection)
{
    const bool has_twins = contexts_have_stack(&channel->contexts) || cpu_counters_in(channel);
    AUTO_SELECTOR struct selector selector = {
        .instance = instance, .selection = selection, .has_twins = has_twins};
    struct selected_event *selected;

    TRY(available_read(instance->root, &selector.available));
    VECTOR_FOR_EACH(rule, &channel->rules)
        if (rule->enabled)
            TRY(select_rule(&selector, rule));

    bool shows_forks = false;

    VECTOR_FOR_EACH(event, selection)
        shows_forks |= event->shown && strcmp(event->name, FORK_EVENT) == 0;
    VECTOR_FOR_EACH(event, &selector.available) {
        if (contexts_need(contexts, shows_forks, event->name)) {
            TRY(select_event(&selector, event->system, event->event, event->name, &selected));
            selected->needed = true;
        }
    }
    return NULL;
}

void selection_free(selection_vector *selection)
{
    VECTOR_FOR_EACH(event, selection) {
        free(event->name);
        free(event->directory);
        layout_free(&event->layout);
        buffer_free(&event->filter);
    }
    VECTOR_FREE(selection);
}

/* A system call's events have a prefix, so its rule never takes another's name. */
static struct error *check_name(const struct channel_config *channel,
                                const struct rule_config *rule)
{
    VECTOR_FOR_EACH(other, &channel->rules) {
        if (other->kind == RULE_SYSCALL || strcmp(other->name, rule->name) != 0 ||
            (other->kind == rule->kind && strcmp(other->location, rule->location) == 0))
            continue;
        return error_remedy(error_code(error_new("The channel %s would have two different events "
                                                 "called `%s`",
                                                 channel->name, rule->name),
                                       REFUSED_RULE_EXISTS),
                            "Give the probe another name, or another channel.");
    }
    return NULL;
}

static struct error *try_rules(struct tracefs_instance *trial, const struct channel_config *channel,
                               size_t first)
{
    __attribute__((cleanup(selection_free))) selection_vector selection = {0};
    AUTO_SELECTOR struct selector selector = {.instance = trial, .selection = &selection};

    TRY(instance_open_trial(trial));
    for (size_t at = first; at < channel->rules.count; at++) {
        const struct rule_config *rule = &channel->rules.items[at];

        if (rule->filter && !selector.available.count)
            TRY(available_read(trial->root, &selector.available));
        if (rule->filter || rule->location)
            TRY(select_rule(&selector, rule));
    }
    return NULL;
}

struct error *kernel_check_channel(const struct channel_config *channel,
                                   const struct channel_config *accepted)
{
    struct tracefs_instance trial = INSTANCE_INIT;
    size_t known = 0;

    TRY(error_code(contexts_check(channel), REFUSED_CONTEXT));
    VECTOR_FOR_EACH(rule, &channel->rules)
        if (rule->location)
            TRY(check_name(channel, rule));
    while (accepted && known < accepted->rules.count && known < channel->rules.count &&
           rule_config_same(&accepted->rules.items[known], &channel->rules.items[known]))
        known++;
    if (accepted && known == channel->rules.count)
        return NULL;

    struct error *error = try_rules(&trial, channel, known);

    if (trial.directory >= 0)
        instance_remove_probes(&trial);
    instance_close(&trial);
    return error;
}
