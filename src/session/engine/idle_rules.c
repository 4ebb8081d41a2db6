#include "session/engine/idle_rules.h"

#include "base/hash.h"
#include "base/list.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/starts_with.h"
#include "session/engine/engine.h"
#include "shared/filter/filter.h"
#include "shared/span_selection.h"
#include "sources/source.h"

#include <sys/param.h>

#define FUNCTION_EVENTS "lttng_ust_cyg_profile"

bool is_library_event(const char *name)
{
    return starts_with(name, "lttng_ust_statedump:") || starts_with(name, "lttng_ust_lib:");
}

static bool name_matches(const struct rule_config *rule, const char *name, const char *model_uri)
{
    VECTOR_FOR_EACH(exclusion, &rule->exclusions) {
        if (pattern_names_event(*exclusion, name, model_uri))
            return false;
    }
    return pattern_names_event(rule->name, name, model_uri);
}

static bool level_matches(const struct rule_config *rule, int level)
{
    return rule->level_match == LEVEL_ANY || level == rule->level ||
           (rule->level_match == LEVEL_AT_LEAST && level < rule->level);
}

bool rule_config_matches(const struct rule_config *rule, const struct sillage_description *event)
{
    return level_matches(rule, event->level) && name_matches(rule, event->name, event->model_uri);
}

/* An event enters a buffer's catalog when a program first reaches it. */
void note_fired_rules(struct session *session, const struct channel_buffer *buffer)
{
    const struct stream_group *group = &buffer->drain.group;
    struct channel *channel = &session->channels.items[group->stream_id];

    trace_learn(group->trace, group->stream_id, buffer->drain.catalog);
    pthread_mutex_lock(&group->trace->lock);
    VECTOR_FOR_EACH(rule, &session->config->channels.items[group->stream_id].rules) {
        if (strings_contain(&channel->fired_rules, rule->name))
            continue;
        VECTOR_FOR_EACH(event, &group->trace->classes.items[group->stream_id].events) {
            const char *name = event->flat ? (const char *)(event->flat + 1) : NULL;

            if (name && level_matches(rule, event->flat->level) &&
                name_matches(rule, name, name + strlen(name) + 1)) {
                *VECTOR_ADD(&channel->fired_rules) = copy_string(rule->name);
                break;
            }
        }
    }
    pthread_mutex_unlock(&group->trace->lock);
}

/* Takes the error that says that the pattern matches nothing. */
static struct error *suggest(struct error *error, const char *pattern,
                             const description_vector *events)
{
    struct nearest nearest = {.typed = pattern};
    AUTO_STRINGS string_vector offers = {0};
    const char *without_provider = NULL;

    VECTOR_FOR_EACH(event, events) {
        const char *whole = (*event)->name;
        const bool is_half = span_role_of((*event)->model_uri).kind != SPAN_NONE;
        const char *name = *VECTOR_ADD(&offers) =
            copy_bytes(whole, is_half ? span_name_length(whole) : strlen(whole));
        const char *colon = strchr(name, ':');

        if (colon && pattern_names_event(pattern, whole + (colon + 1 - name), (*event)->model_uri))
            without_provider = name;
        nearest_offer(&nearest, name);
        nearest_offer(&nearest, whole);
        if (colon)
            nearest_offer(&nearest, *VECTOR_ADD(&offers) =
                                        format_string("%.*s:*", (int)(colon - name), name));
    }
    if (without_provider || nearest.best)
        return error_remedy(error, "Did you mean \"%s\"?", without_provider ?: nearest.best);
    return error_remedy(error, "Names have the form provider:event. `sillage list --userspace` "
                               "shows those of the programs that are running.");
}

static struct error *explain_name(const struct rule_config *rule, const description_vector *events)
{
    struct error *error = error_new("No event matched the rule \"%s\"", rule->name);

    VECTOR_FOR_EACH(event, events) {
        if (name_matches(rule, (*event)->name, (*event)->model_uri))
            return error_remedy(error, "%s has another log level than the rule asks for.",
                                (*event)->name);
    }
    return suggest(error, rule->name, events);
}

static struct error *find_unknown_field(const struct filter_node *node,
                                        struct sillage_description *const *events, size_t count)
{
    if (!node)
        return NULL;
    TRY(find_unknown_field(node->left, events, count));
    TRY(find_unknown_field(node->right, events, count));
    if (node->kind != FILTER_FIELD)
        return NULL;

    struct nearest nearest = {.typed = node->text};

    for (size_t event = 0; event < count; event++) {
        for (size_t field = 0; field < events[event]->field_count; field++) {
            if (strcmp(events[event]->fields[field].name, node->text) == 0)
                return NULL;
            nearest_offer(&nearest, events[event]->fields[field].name);
        }
    }

    struct error *error = error_new("none has the field `%s`", node->text);

    return nearest.best ? error_remedy(error, "Did you mean `%s`?", nearest.best)
                        : error_remedy(error, "A context is written as in $ctx.vpid. `sillage list "
                                              "-u --fields` shows the fields of running programs.");
}

/* Why a filter rejects all of these events whatever their values, or NULL if it may pass one. */
static struct error *explain_mismatch(const char *filter, struct sillage_description *const *events,
                                      size_t count)
{
    AUTO(filter_node_free) struct filter_node *tree = NULL;
    AUTO_BUFFER struct buffer program = {0};
    uint32_t contexts = 0;

    TRY(filter_compile(filter, &program));

    AUTO_FREE void *linked = allocate(1, filter_linked_size(program.data, program.size));

    for (size_t event = 0; event < count; event++)
        if (filter_link(program.data, program.size, events[event], linked, &contexts))
            return NULL;
    TRY(filter_parse(filter, &tree));
    TRY(find_unknown_field(tree, events, count));
    return error_remedy(error_new("none has all of its fields, with the types that it needs"),
                        "Compare strings with strings and numbers with numbers, and give each "
                        "kind of event a rule of its own.");
}

static struct error *explain_filter(const struct rule_config *rule,
                                    const description_vector *events)
{
    description_vector matched = {0};

    VECTOR_FOR_EACH(event, events)
        if (name_matches(rule, (*event)->name, (*event)->model_uri) &&
            level_matches(rule, (*event)->level))
            *VECTOR_ADD(&matched) = *event;

    struct error *error =
        matched.count ? explain_mismatch(rule->filter, matched.items, matched.count) : NULL;

    VECTOR_FREE(&matched);
    return error_prefix(error, "The filter of the rule \"%s\" fits none of its events", rule->name);
}

/* NULL if the rule is sound, and its events merely have not happened. */
static struct error *explain(const struct engine *engine, const struct rule_config *rule,
                             const description_vector *events)
{
    bool is_sound = false;

    if (rule->filter)
        TRY(explain_filter(rule, events));
    if (strcmp(rule->name, "*") == 0)
        return NULL;
    VECTOR_FOR_EACH(event, events)
        is_sound |= name_matches(rule, (*event)->name, (*event)->model_uri) &&
                    level_matches(rule, (*event)->level);
    if (!starts_with(rule->name, FUNCTION_EVENTS))
        return is_sound ? NULL : explain_name(rule, events);
    return error_remedy(error_new("No function call matched the rule \"%s\"", rule->name), "%s",
                        is_sound ? engine->policy.how_to_get_calls
                                 : engine->policy.how_to_load_function_tracing);
}

static void report_invalid_events(const struct session *session, const struct rule_config *rule,
                                  struct session_report *report)
{
    VECTOR_FOR_EACH(name, &session->engine->invalid_events) {
        if (name_matches(rule, *name, NULL))
            *VECTOR_ADD(&report->problems) = error_remedy(
                error_new("The event \"%s\" cannot be recorded, as its declaration is not valid",
                          *name),
                "An event has at most %d fields, and names of 1 to %d bytes.", SILLAGE_MAX_FIELDS,
                SILLAGE_MAX_NAME);
    }
}

static struct error *explain_refusal(const struct trouble *refusal)
{
    if (refusal->number == EINVAL)
        return error_remedy(error_new("%s does not record \"%s\", as its callers pass other "
                                      "parameters than its provider takes",
                                      refusal->program, refusal->detail),
                            "Build both from the same header.");
    if (refusal->number == EMLINK)
        return error_remedy(error_new("%s has more than 16 providers of \"%s\", and the later ones "
                                      "may not record it",
                                      refusal->program, refusal->detail),
                            "Put the provider in one shared library.");
    if (refusal->number == EPROTO)
        return error_remedy(
            error_new("%s does not record the provider \"%s\", which was built with "
                      "a release of LTTng-UST that Sillage does not know",
                      refusal->program, refusal->detail),
            "Rebuild it after `eval \"$(sillage env)\"`, or upgrade Sillage.");
    return error_system(refusal->number, "%s does not record all of \"%s\"", refusal->program,
                        refusal->detail);
}

/* A refused provider's events are unknown, so only a rule's start can show that it is moot. */
static bool may_concern(const struct rule_config *rule, const char *name)
{
    if (strchr(name, ':'))
        return name_matches(rule, name, NULL);

    AUTO_FREE char *prefix = format_string("%s:", name);

    return strncmp(rule->name, prefix, MIN(strcspn(rule->name, "*"), strlen(prefix))) == 0;
}

/* Says whether any concerns the rule. `reported` has a bit for each that another rule has named. */
static bool report_refusals(const struct engine *engine, const struct rule_config *rule,
                            uint32_t *reported, struct session_report *report)
{
    bool is_concerned = false;

    for (size_t at = 0; at < MIN(engine->refusal_count, COUNT_OF(engine->refusals)); at++) {
        if (!may_concern(rule, engine->refusals[at].detail))
            continue;
        if (!(*reported & 1U << at))
            *VECTOR_ADD(&report->problems) = explain_refusal(&engine->refusals[at]);
        *reported |= 1U << at;
        is_concerned = true;
    }
    return is_concerned;
}

static void keep_idle_rule(void *report, struct error *explanation)
{
    *VECTOR_ADD(&((struct session_report *)report)->idle_rules) = explanation;
}

/* `record` itself keeps these out of its first channel, whether or not a program has them. */
static bool is_own_exclusion(const char *pattern)
{
    return starts_with(pattern, "lttng_ust_") && strcmp(strchrnul(pattern, ':'), ":*") == 0;
}

static bool names_any(const char *pattern, const description_vector *events)
{
    VECTOR_FOR_EACH(event, events) {
        if (pattern_names_event(pattern, (*event)->name, (*event)->model_uri))
            return true;
    }
    return false;
}

/* `seen` has the hashes of those that other rules had too. */
static void find_idle_exclusions(const struct session *session, const struct rule_config *rule,
                                 description_vector *events, struct map *seen,
                                 struct session_report *report)
{
    VECTOR_FOR_EACH(each, &rule->exclusions) {
        const char *pattern = *each;
        const uint64_t key = hash_bytes(pattern, strlen(pattern));

        if (is_own_exclusion(pattern) || map_get(seen, key))
            continue;
        map_set(seen, key, true);
        if (!events->count)
            registries_describe_events(session->engine, events);
        if (events->count && !names_any(pattern, events))
            *VECTOR_ADD(&report->idle_rules) = suggest(
                error_new("No event matched the exclusion \"%s\"", pattern), pattern, events);
    }
}

void find_idle_rules(struct session *session, struct session_report *report)
{
    description_vector events = {0};
    struct map exclusions = {0};
    uint32_t refusals = 0;

    FOR_EACH_BUFFER(buffer, session)
        note_fired_rules(session, buffer);
    for (size_t index = 0; index < session->channels.count; index++) {
        const struct channel_config *config = &session->config->channels.items[index];

        if (domain_source(config->domain) && config->enabled)
            domain_source(config->domain)->find_idle_rules(config, keep_idle_rule, report);
        VECTOR_FOR_EACH(rule, &config->rules) {
            if (!domain_is_in_programs(config->domain) || !config->enabled || !rule->enabled ||
                rule->kind != RULE_TRACEPOINT)
                continue;
            report_invalid_events(session, rule, report);
            find_idle_exclusions(session, rule, &events, &exclusions, report);
            if (report_refusals(session->engine, rule, &refusals, report) ||
                strings_contain(&session->channels.items[index].fired_rules, rule->name) ||
                is_library_event(rule->name) || (strcmp(rule->name, "*") == 0 && !rule->filter))
                continue;
            if (!events.count)
                registries_describe_events(session->engine, &events);

            struct error *error = explain(session->engine, rule, &events);
            if (error)
                *VECTOR_ADD(&report->idle_rules) = error;
        }
    }
    description_vector_free(&events);
    map_free(&exclusions);
}
