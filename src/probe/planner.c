#include "probe/planner.h"

#include "base/hash.h"
#include "probe/attachment.h"
#include "probe/map_updates.h"
#include "probe/plug_in_loader.h"
#include "probe/process.h"
#include "shared/filter/runtime.h"
#include "shared/ring/lane.h"
#include "shared/ring/plug_ins.h"

struct planning {
    struct binding *binding;
    const struct sillage_description *description;
    bool out_of_room;
    bool matched;           /* by some rule, whether or not that covers this process */
    bool matched_elsewhere; /* by one that does not */
    uint32_t context_bits;
    uint32_t app_context_count; /* in all targets */
};

static void *take_room(struct planning *planning, size_t size)
{
    void *room = binding_allocate(planning->binding, size);

    planning->out_of_room |= !room;
    return room;
}

/* How a channel's rules judge an event: see struct target. */
struct judgment {
    const struct linked_filter *filters;
    bool is_filtered, follows_beginning;
    struct map_target *map;
};

static bool matches_beginning(const struct bound_channel *channel, const struct rule *rule,
                              const struct sillage_description *end)
{
    const struct span_role role = span_role_of(end->model_uri);
    char name[SILLAGE_MAX_NAME + sizeof SPAN_BEGIN_SUFFIX] = CALL_ENTRY_EVENT;

    if (role.kind != SPAN_NONE && !role.begins)
        strcpy(mempcpy(name, end->name, span_name_length(end->name)), SPAN_BEGIN_SUFFIX);
    else if (strcmp(end->name, CALL_EXIT_EVENT) != 0)
        return false;
    return rule_matches(channel->rules, rule, name, end->model_uri, end->level);
}

/* Without these, the calls that a filter keeps would be put on the wrong stacks. */
static bool orders_calls(const struct sillage_description *description)
{
    const size_t length = strlen(description->name);

    return glob_matches(CALL_PROVIDERS CALL_SWITCH_SUFFIX, description->name, length) ||
           glob_matches(CALL_PROVIDERS CALL_PROGRAM_END_SUFFIX, description->name, length);
}

/* NULL if the filter can't accept the event. */
static struct linked_filter *link_filter(struct planning *planning, const struct rules *rules,
                                         const struct rule *rule)
{
    const void *program = rules_at(rules, rule->filter.offset);
    struct linked_filter *filter =
        take_room(planning, sizeof *filter + filter_linked_size(program, rule->filter.count));

    return filter && filter_link(program, rule->filter.count, planning->description,
                                 filter->program, &planning->context_bits)
               ? filter
               : NULL;
}

static void add_update(struct planning *planning, const struct bound_channel *channel,
                       const struct rule *rule, struct judgment *judgment)
{
    const struct sillage_description *description = planning->description;
    const struct linked_filter *filter =
        rule->filter.count ? link_filter(planning, channel->rules, rule) : NULL;

    judgment->map = judgment->map ?: take_room(planning, sizeof *judgment->map);
    if (judgment->map)
        planning->out_of_room |= !map_target_add(judgment->map, planning->binding, channel, rule,
                                                 description, filter, &planning->context_bits);
}

/* Whether any rule of the channel may accept the event here. */
static bool apply_rules(struct planning *planning, const struct bound_channel *channel,
                        struct judgment *judgment)
{
    const struct sillage_description *description = planning->description;
    const struct rule *rules = rules_at(channel->rules, channel->published->rules.offset);

    *judgment = (struct judgment){.is_filtered = true};
    for (uint32_t index = 0; index < channel->published->rules.count; index++) {
        const struct rule *rule = &rules[index];

        if (!rule_matches(channel->rules, rule, description->name, description->model_uri,
                          description->level))
            continue;
        planning->matched = true;
        planning->matched_elsewhere |= !channel->attachment;
        if (!channel->attachment)
            return false;
        if (rule->update) {
            add_update(planning, channel, rule, judgment);
            continue;
        }
        if (!rule->filter.count || orders_calls(description)) {
            *judgment = (struct judgment){0};
            return true;
        }
        judgment->follows_beginning |= matches_beginning(channel, rule, description);

        struct linked_filter *filter = link_filter(planning, channel->rules, rule);
        if (filter) {
            filter->next = judgment->filters;
            judgment->filters = filter;
        }
    }
    return judgment->filters || judgment->follows_beginning ||
           (judgment->map && judgment->map->updates);
}

static bool is_scalar(const struct sillage_field *field)
{
    return field->shape == SILLAGE_SHAPE_SINGLE && field->type != SILLAGE_TYPE_STRING;
}

static void find_cached_contexts(struct target *target, const struct context_spec *specs)
{
    for (uint32_t index = 0; index < target->context_count; index++) {
        const int offset = context_cache_offset(&specs[index]);

        if (offset < 0 || (index && offset != target->cached_offset + target->cached_size))
            return;
        if (!target->cached_count++)
            target->cached_offset = offset;
        target->cached_size += context_size(&specs[index]);
    }
}

static void put_decimal(char *out, uint32_t number)
{
    for (uint32_t unit = 1000000000; unit; unit /= 10)
        *out++ = (char)('0' + number / unit % 10);
    *out = '\0';
}

/* An event goes without a last context that would say nothing of it. */
static uint32_t count_contexts(const struct bound_channel *channel, const char *event)
{
    const struct rules_list *list = &channel->published->contexts;
    const struct context_spec *specs = rules_at(channel->rules, list->offset);

    return list->count - (list->count && specs[list->count - 1].kind == CONTEXT_ACQUIRING_STACK &&
                          !event_acquires(event));
}

static uint32_t add_to_catalog(struct bound_channel *channel,
                               const struct sillage_description *description)
{
    struct sillage_description marked = *description;
    const char *uri = description->model_uri ?: "";
    char marked_uri[channel->foreign_pid_ns ? strlen(uri) + sizeof URI_PID_NAMESPACE + 10 : 1];

    /* The class says whose ids its records have, which costs the records nothing. */
    if (channel->foreign_pid_ns) {
        put_decimal(stpcpy(stpcpy(marked_uri, uri), URI_PID_NAMESPACE), channel->foreign_pid_ns);
        marked.model_uri = marked_uri;
    }

    const uint32_t id =
        catalog_add(&channel->attachment->memory->catalog, &marked,
                    count_contexts(channel, description->name), &channel->share, NULL);

    if (id == CATALOG_FULL && is_first_trouble(channel, TROUBLE_CATALOG))
        process_report(TROUBLE_CATALOG, channel->published->serial, 0, description->name);
    return id;
}

/* Gives the size of the target's contexts. */
static uint32_t aim(struct planning *planning, struct target *target, struct bound_channel *channel)
{
    const struct rules_channel *published = channel->published;
    const struct context_spec *specs = rules_at(channel->rules, published->contexts.offset);
    struct channel_memory *memory = channel->attachment->memory;
    uint32_t size = 0;
    bool has_fixed_size = true;

    target->channel = channel;
    target->writer = (struct ring_writer){
        .map = channel_rings(memory, &published->geometry, published->flags & CHANNEL_OVERWRITES),
        .use_counter = ARCH_HAS_SEQUENCES && (published->flags & CHANNEL_USES_COUNTER) &&
                       !LOAD(&plug_ins.read_cpu, SEQ_CST),
        .patience_ns = published->patience_ns,
        .life = &fork_page.life,
    };
    target->writer.map.clock_shift = channel->clock_shift;
    target->writer.map.has_plug_in_clock = published->flags & CHANNEL_HAS_PLUG_IN_CLOCK;
    plug_ins_check(channel);
    lane_set_aside_for_state(&target->writer);
    if (target->map)
        return 0;
    target->id = add_to_catalog(channel, planning->description);

    target->context_count = count_contexts(channel, planning->description->name);
    for (uint32_t index = 0; index < target->context_count; index++) {
        if (specs[index].kind == CONTEXT_APPLICATION) {
            planning->app_context_count++;
            has_fixed_size = false;
        }
        size += context_size(&specs[index]);
        planning->context_bits |= context_cache_bit(&specs[index]);
    }
    find_cached_contexts(target, specs);

    const bool is_cached = target->cached_count == target->context_count;
    target->is_urgent = published->flags & CHANNEL_IS_URGENT;
    target->route.context_size = size;
    target->route.context_offset = is_cached ? target->cached_offset : 0;
    if (!target->is_urgent && target->writer.use_counter && has_fixed_size &&
        route_aim(&target->route, &target->writer.map, target->id, planning->description,
                  is_cached))
        *(is_cached ? &target->has_route : &target->has_staged_route) = true;
    return size;
}

static void set_judgment(struct target *target, const struct judgment *judgment,
                         const struct rules_channel *channel, const char *event)
{
    target->map = judgment->map;
    target->filters = judgment->filters;
    target->is_filtered = judgment->is_filtered;
    target->follows_beginning = judgment->follows_beginning;
    target->span_key = hash_pair(channel->serial, hash_bytes(event, span_name_length(event)));
    /* The serial is random, so another channel has the same bits once in 100,000 times. */
    for (int shift = 0; shift < 24; shift += 6)
        target->mark |= UINT64_C(1) << (channel->serial >> shift & 63);
}

static const struct sillage_field note_fields[NOTE_KINDS][2] = {
    [NOTE_IDENTITY] = {{SPAN_FIELD_SCOPE, SILLAGE_TYPE_UNSIGNED, 8, .flags = SILLAGE_FIELD_HEX}},
    [NOTE_PLACE] = {{SPAN_FIELD_THREAD, SILLAGE_TYPE_UNSIGNED, .size = 4},
                    {SPAN_FIELD_SKIPPED, SILLAGE_TYPE_UNSIGNED, .size = 4}},
};

uint32_t target_noted_id(const struct target *target, const struct sillage_description *description,
                         enum note_kind kind)
{
    uint32_t *const known = (uint32_t *)&target->noted_ids[kind];

    if (LOAD(known, RELAXED))
        return LOAD(known, RELAXED) - 1;

    struct sillage_field fields[description->field_count + 2];
    struct sillage_description noted = *description;
    if (description->field_count)
        memcpy(fields, description->fields, description->field_count * sizeof *fields);
    memcpy(fields + description->field_count, note_fields[kind], sizeof note_fields[kind]);
    noted.fields = fields;
    noted.field_count += 1 + (kind == NOTE_PLACE);

    const uint32_t id =
        description_is_valid(&noted) ? add_to_catalog(target->channel, &noted) : CATALOG_FULL;
    STORE(known, id + 1, RELAXED);
    return id;
}

/* An upper bound of what encode.c needs. */
static void measure_fields(struct site_plan *plan, const struct sillage_description *description)
{
    plan->piece_count = 1;
    plan->staging_size += 2 * sizeof(uint64_t); /* for a note, and a record's number */
    for (unsigned index = 0; index < description->field_count; index++) {
        plan->staging_size += sizeof(union sillage_value);
        plan->piece_count += is_scalar(&description->fields[index]) ? 0 : 3;
    }
}

static struct site_plan *new_plan(struct planning *planning, struct sieve **sieve,
                                  const struct judgment *first)
{
    if (!first->filters)
        return take_room(planning, sizeof(struct site_plan));

    struct sieved_plan *whole = take_room(planning, sizeof *whole);
    *sieve = whole ? &whole->sieve : NULL;
    return whole ? &whole->plan : NULL;
}

/* Finds what lets the event skip the walk of its targets. `sieve` is there if it has filters. */
static void find_shortcuts(struct site_plan *plan, struct sieve *sieve)
{
    const struct target *target = &plan->first;

    if (target->next)
        return;
    plan->is_direct = target->has_route && !target->is_filtered;
    if (target->map && target->map->only_cell)
        plan->only_count = target->map;
    if (sieve && !target->filters->next && plan->span.kind == SPAN_NONE &&
        !target->follows_beginning) {
        plan->only_filter = target->filters->program;
        plan->has_sieve = sieve_make(sieve, plan->only_filter,
                                     target->has_route ? SIEVE_ACCEPTS : SIEVE_CANNOT_TELL);
    }
}

const struct site_plan *plan_make(struct binding *binding,
                                  const struct sillage_description *description)
{
    struct planning planning = {.binding = binding, .description = description};
    struct site_plan *plan = NULL;
    struct target *last = NULL;
    struct sieve *sieve = NULL;

    for (uint32_t index = 0; index < binding->channel_count && !planning.out_of_room; index++) {
        struct judgment judgment;

        if (!apply_rules(&planning, &binding->channels[index], &judgment))
            continue;
        if (!plan && !(plan = new_plan(&planning, &sieve, &judgment)))
            break;

        struct target *target = last ? take_room(&planning, sizeof *target) : &plan->first;
        if (!target)
            break;
        target->channel_index = index;
        set_judgment(target, &judgment, binding->channels[index].published, description->name);

        const uint32_t context_size = aim(&planning, target, &binding->channels[index]);
        if (context_size > plan->staging_size)
            plan->staging_size = context_size;
        if (last)
            last->next = target;
        last = target;
    }

    if (planning.out_of_room)
        return NULL;
    if (!plan)
        return planning.matched || binding->lacks_rules ? &binding->wanted_elsewhere
                                                        : &binding->unwanted;
    plan->has_targets = plan->keeps_gate_open = true;
    plan->span = span_role_of(description->model_uri);
    plan->differs_by_process = planning.matched_elsewhere || binding->lacks_rules;
    find_shortcuts(plan, sieve);
    plan->acquires = event_acquires(description->name);
    plan->context_bits = planning.context_bits;
    measure_fields(plan, description);
    plan->piece_count += 3 * planning.app_context_count;
    return plan;
}
