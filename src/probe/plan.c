#include "probe/plan.h"

#include "filter/runtime.h"
#include "probe/binding.h"

struct planning {
    struct binding *binding;
    const struct sillage_description *description;
    bool out_of_room;
    bool matched; /* by some rule, whether or not that covers this process */
    uint32_t context_bits;
};

static void *take_room(struct planning *planning, size_t size)
{
    void *room = binding_allocate(planning->binding, size);

    planning->out_of_room |= !room;
    return room;
}

/* Whether any rule of the channel may accept the event here. If so, gives their filters. */
static bool apply_rules(struct planning *planning, const struct bound_channel *channel,
                        const struct linked_filter **filters)
{
    const struct sillage_description *description = planning->description;
    const struct rule *rules = rules_at(channel->rules, channel->published->rules.offset);

    *filters = NULL;
    for (uint32_t index = 0; index < channel->published->rules.count; index++) {
        const struct rule *rule = &rules[index];

        if (!rule_matches(channel->rules, rule, description->name, description->level))
            continue;
        planning->matched = true;
        if (!channel->attachment)
            return false;
        if (!rule->filter.count) {
            *filters = NULL;
            return true;
        }

        const void *program = rules_at(channel->rules, rule->filter.offset);
        struct linked_filter *filter =
            take_room(planning, sizeof *filter + filter_linked_size(program, rule->filter.count));
        if (filter && filter_link(program, rule->filter.count, description, filter->program,
                                  &planning->context_bits)) {
            filter->next = *filters;
            *filters = filter;
        }
    }
    return *filters;
}

static bool is_scalar(const struct sillage_field *field)
{
    return field->shape == SILLAGE_SHAPE_SINGLE && field->type != SILLAGE_TYPE_STRING;
}

static bool shape_contexts(struct target *target, const struct context_spec *specs, uint32_t count)
{
    for (uint32_t index = 0; index < count; index++) {
        const int offset = context_cache_offset(&specs[index]);

        if (offset < 0 || (index && (uint32_t)offset != target->route.context_offset +
                                                            target->route.shape.context_size))
            return false;
        if (!target->shaped_contexts++)
            target->route.context_offset = offset;
        target->route.shape.context_size += context_size(&specs[index]);
    }
    return true;
}

static bool shape_fields(struct target *target, const struct sillage_description *description)
{
    struct word_shape *shape = &target->route.shape;
    uint32_t size = RECORD_COMPACT_HEADER + shape->context_size;

    if (description->field_count > WORD_SHAPE_MAX_VALUES || target->id >= RECORD_WAITED_ID)
        return false;
    for (unsigned index = 0; index < description->field_count; index++) {
        const struct sillage_field *field = &description->fields[index];

        if (field->shape != SILLAGE_SHAPE_SINGLE || (!is_scalar(field) && !ARCH_WRITES_WORDS))
            return false;
        if (field->flags & SILLAGE_FIELD_FILTER_ONLY)
            continue;
        shape->sizes[index] = is_scalar(field) ? field->size : WORD_STRING;
        size += is_scalar(field) ? field->size : 0;
    }
    shape->sizes[description->field_count] = WORD_END;
    shape->id = target->id;
    shape->value_count = description->field_count;
    shape->reach = size + RECORD_SLACK;
    shape->head_increment = size + (UINT64_C(1) << RING_COUNT_SHIFT);
    word_route_aim(&target->route, &target->writer.map);
    return true;
}

/* Gives the size of the target's contexts. */
static uint32_t aim(struct planning *planning, struct target *target, struct bound_channel *channel)
{
    const struct rules_channel *published = channel->published;
    const struct context_spec *specs = rules_at(channel->rules, published->contexts.offset);
    struct channel_memory *memory = channel->attachment->memory;
    uint32_t size = 0;

    target->channel = channel;
    target->writer = (struct ring_writer){
        .map = channel_rings(memory, &published->geometry, published->flags & CHANNEL_OVERWRITES),
        .use_counter = ARCH_HAS_SEQUENCES && (published->flags & CHANNEL_USES_COUNTER),
        .patience_ns = published->patience_ns,
        .life = &process.page->life,
    };
    target->writer.map.clock_shift = channel->clock_shift;
    target->id =
        catalog_add(&memory->catalog, planning->description, published->contexts.count, NULL);
    if (target->id == CATALOG_FULL)
        process_report(TROUBLE_CATALOG, published->serial, 0, planning->description->name);

    target->has_shape = !(published->flags & CHANNEL_IS_URGENT) &&
                        shape_contexts(target, specs, published->contexts.count) &&
                        shape_fields(target, planning->description) && target->writer.use_counter;
    for (uint32_t index = 0; index < published->contexts.count; index++) {
        size += context_size(&specs[index]);
        planning->context_bits |= context_cache_bit(&specs[index]);
    }
    return size;
}

/* An upper bound of what encode.c needs. */
static void measure_fields(struct plan *plan, const struct sillage_description *description)
{
    plan->piece_count = 1;
    for (unsigned index = 0; index < description->field_count; index++) {
        plan->staging_size += sizeof(union sillage_value);
        plan->piece_count += is_scalar(&description->fields[index]) ? 0 : 3;
    }
}

const struct plan *plan_make(struct binding *binding, const struct sillage_description *description)
{
    struct planning planning = {.binding = binding, .description = description};
    struct plan *plan = NULL;
    struct target *last = NULL;

    for (uint32_t index = 0; index < binding->channel_count && !planning.out_of_room; index++) {
        const struct linked_filter *filters;

        if (!apply_rules(&planning, &binding->channels[index], &filters))
            continue;
        if (!plan && !(plan = take_room(&planning, sizeof *plan)))
            break;

        struct target *target = last ? take_room(&planning, sizeof *target) : &plan->first;
        if (!target)
            break;
        target->filters = filters;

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
    plan->is_direct = plan->first.has_shape && !plan->first.filters && !plan->first.next;
    if (plan->first.filters && !plan->first.filters->next && !plan->first.next)
        plan->only_filter = plan->first.filters->program;
    plan->context_bits = planning.context_bits;
    measure_fields(plan, description);
    return plan;
}
