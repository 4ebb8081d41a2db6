#include "probe/map_updates.h"

#include "probe/attachment.h"
#include "probe/open_spans.h"
#include "shared/filter/runtime.h"
#include "shared/map_rule.h"
#include "shared/ring/clock.h"

#include <byteswap.h>
#include <errno.h>
#include <sched.h>

#define ELLIPSIS "..."

/* A part of a key, or the amount, as this event has it. */
struct value_source {
    const char *text; /* or NULL, and then one of the others is set */
    const struct sillage_field *field;
    const struct context_spec *context;
    uint32_t length, value_index;
};

struct planned_update {
    const struct planned_update *next;
    const struct linked_filter *filter; /* or NULL */
    enum map_operation operation;
    struct span_role span; /* SPAN_NONE unless the amount is the span's length */
    uint64_t span_key;
    bool is_rejected, lacks_field, has_fixed_key;
    struct map_key *fixed_key; /* NULL if there was no room for it */
    struct value_source amount;
    uint32_t part_count;
    struct value_source parts[];
};

static bool is_integer(const struct sillage_field *field)
{
    return field->shape == SILLAGE_SHAPE_SINGLE && field->type != SILLAGE_TYPE_STRING &&
           field->type != SILLAGE_TYPE_FLOAT;
}

static bool is_text(const struct sillage_field *field)
{
    return field->type == SILLAGE_TYPE_STRING || field->flags & SILLAGE_FIELD_TEXT;
}

static struct value_source field_named(const struct sillage_description *description,
                                       const char *name)
{
    uint32_t value_index = 0;

    for (const struct sillage_field *field = description->fields;
         field < description->fields + description->field_count; field++) {
        if (strcmp(field->name, name) == 0)
            return (struct value_source){.field = field, .value_index = value_index};
        value_index += field->shape == SILLAGE_SHAPE_SEQUENCE ? 2 : 1;
    }
    return (struct value_source){0};
}

static int64_t integer_of(const struct sillage_field *field, const union sillage_value *value)
{
    const unsigned spare = 64 - 8 * field->size;
    const bool is_swapped =
        field->flags & SILLAGE_FIELD_BIG_ENDIAN && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    const uint64_t high = is_swapped ? bswap_64(value->u) : value->u << spare;

    return field->type == SILLAGE_TYPE_SIGNED ? (int64_t)high >> spare : (int64_t)(high >> spare);
}

/* A real is rounded. False if it is too large, or no number. */
static bool amount_of(const struct value_source *source, const struct emitted_event *event,
                      int64_t *amount)
{
    const union sillage_value *value = &event->values[source->value_index];

    if (source->field->type != SILLAGE_TYPE_FLOAT) {
        *amount = integer_of(source->field, value);
        return true;
    }

    const double real = source->field->size == sizeof(float) ? value->f32 : value->f64;
    if (!(real > -0x1p62 && real < 0x1p62))
        return false;
    *amount = (int64_t)(real + (real < 0 ? -0.5 : 0.5));
    return true;
}

/* A key that is too long ends in dots, so that nobody takes it for a whole one. */
static void append_text(struct map_key *key, const char *text, size_t length)
{
    const size_t room = MAP_MOST_KEY_BYTES - key->length;

    memcpy(key->text + key->length, text, length < room ? length : room);
    key->length += length < room ? length : room;
    if (length > room)
        memcpy(key->text + MAP_MOST_KEY_BYTES - strlen(ELLIPSIS), ELLIPSIS, strlen(ELLIPSIS));
}

static const char *label_of(const struct sillage_field *field, int64_t integer)
{
    const uint64_t flip = (uint64_t)(field->type == SILLAGE_TYPE_SIGNED) << 63;

    if (field->type == SILLAGE_TYPE_BOOL)
        return integer ? "true" : "false";
    for (uint32_t i = 0; field->enumerators && i < field->count; i++) {
        const struct sillage_enumerator *range = &field->enumerators[i];

        if ((integer ^ flip) >= (range->first ^ flip) && (integer ^ flip) <= (range->last ^ flip))
            return range->label;
    }
    return NULL;
}

static void append_integer(struct map_key *key, const struct sillage_field *field, int64_t integer)
{
    const char *label = label_of(field, integer);
    const bool is_hex = field->flags & SILLAGE_FIELD_HEX;
    const bool is_negative = field->type == SILLAGE_TYPE_SIGNED && integer < 0;
    char digits[24], *first = digits + sizeof digits;
    uint64_t rest = is_negative ? -(uint64_t)integer : (uint64_t)integer;

    if (label) {
        append_text(key, label, strlen(label));
        return;
    }
    do
        *--first = "0123456789abcdef"[is_hex ? rest % 16 : rest % 10];
    while ((rest = is_hex ? rest / 16 : rest / 10));
    append_text(key, is_negative ? "-0x" : "0x", is_negative + 2 * is_hex);
    append_text(key, first, digits + sizeof digits - first);
}

static void append_field(struct map_key *key, const struct sillage_field *field,
                         const union sillage_value *value)
{
    const bool is_sequence = field->shape == SILLAGE_SHAPE_SEQUENCE;
    const char *text = is_integer(field) ? NULL : value[is_sequence].string;
    uint64_t most = is_sequence ? value->u : field->count;

    if (is_integer(field)) {
        append_integer(key, field, integer_of(field, value));
        return;
    }
    if (field->type == SILLAGE_TYPE_STRING || most > MAP_MOST_KEY_BYTES)
        most = MAP_MOST_KEY_BYTES + 1;
    append_text(key, text ?: "(null)", text ? strnlen(text, most) : strlen("(null)"));
}

static void append_context(struct map_key *key, const struct context_spec *context,
                           const struct emitted_event *event)
{
    const struct sillage_field *field = &context_types[context->kind].field;
    union {
        uint32_t narrow;
        uint64_t wide;
        char text[sizeof this_thread.contexts.procname];
    } read;
    const int saved = errno;

    context_read(context, &this_thread.contexts, event->caller, &read);
    errno = saved;
    if (is_text(field))
        append_text(key, read.text, strnlen(read.text, sizeof read.text));
    else
        append_field(key, field,
                     &(union sillage_value){field->size == 4 ? read.narrow : read.wide});
}

/* `event` may be NULL if the key is all text. */
static struct map_key *find_key(const struct map_table *table, const struct planned_update *update,
                                const struct emitted_event *event)
{
    struct map_key key;

    memset(&key, 0, offsetof(struct map_key, text));
    key.operation = update->operation;
    key.is_duration = update->span.kind != SPAN_NONE;
    for (const struct value_source *part = update->parts; part < update->parts + update->part_count;
         part++) {
        if (part->text)
            append_text(&key, part->text, part->length);
        else if (event && part->field)
            append_field(&key, part->field, &event->values[part->value_index]);
        else if (event)
            append_context(&key, part->context, event);
    }
    return map_table_find(table, &key);
}

static struct value_source link_part(const struct rules *rules, const struct key_part *part,
                                     const struct sillage_description *description)
{
    const char *text = rules_at(rules, part->text), *name = description->name;
    struct value_source source = {0};

    if (part->kind == KEY_TEXT)
        return (struct value_source){text, .length = strlen(text)};
    if (part->kind == KEY_EVENT_NAME || part->kind == KEY_PROVIDER_NAME)
        return (struct value_source){
            name, .length = part->kind == KEY_EVENT_NAME ? strlen(name) : strcspn(name, ":")};
    if (part->kind == KEY_CONTEXT && context_spec_valid(&part->context) &&
        context_cache_bit(&part->context))
        source.context = &part->context;
    if (part->kind == KEY_FIELD)
        source = field_named(description, text);
    return source.field && !is_integer(source.field) && !is_text(source.field)
               ? (struct value_source){0}
               : source;
}

/* For a whole span, an event's name is the span's. */
static void link_key(struct planned_update *update, const struct rules *rules,
                     const struct map_rule *rule, const struct sillage_description *description,
                     bool is_whole_span, uint32_t *context_bits)
{
    const struct key_part *parts = rules_at(rules, rule->key.offset);

    update->has_fixed_key = true;
    update->part_count = rule->key.count;
    for (uint32_t i = 0; i < rule->key.count; i++) {
        struct value_source *part = &update->parts[i];

        *part = link_part(rules, &parts[i], description);
        if (parts[i].kind == KEY_EVENT_NAME && is_whole_span)
            part->length = span_name_length(description->name);
        update->has_fixed_key &= !!part->text;
        update->lacks_field |= !part->text && !part->field && !part->context;
        *context_bits |= part->context ? context_cache_bit(part->context) : 0;
    }
}

bool map_target_add(struct map_target *map, struct binding *binding,
                    const struct bound_channel *channel, const struct rule *rule,
                    const struct sillage_description *description,
                    const struct linked_filter *filter, uint32_t *context_bits)
{
    const struct rules *rules = channel->rules;
    const struct map_rule *published = rules_at(rules, rule->update);
    const char *field = published->field ? rules_at(rules, published->field) : NULL;
    const struct span_role role = span_role_of(description->model_uri);
    const bool is_timed = role.kind != SPAN_NONE && field && strcmp(field, MAP_DURATION) == 0;
    /* A span that is asked for by its own name counts once. */
    const bool is_whole_span =
        is_timed ||
        !glob_matches(rules_at(rules, rule->pattern), description->name, strlen(description->name));
    /* A filter that was not linked asks for a field that the event lacks. */
    const bool is_rejected = rule->filter.count && !filter;

    if (!is_timed && (is_rejected || (is_whole_span && !role.begins)))
        return true;

    struct planned_update *update =
        binding_allocate(binding, sizeof *update + published->key.count * sizeof *update->parts);
    if (!update)
        return false;
    *update = (struct planned_update){map->updates, filter, .operation = published->operation,
                                      .is_rejected = is_rejected};
    map->table = channel_map(channel->attachment->memory, &channel->published->geometry);
    map->counts_each_match = channel->published->flags & CHANNEL_COUNTS_EACH_MATCH;
    map->updates = update;
    map->update_count++;
    if (is_timed) {
        update->span = role;
        update->span_key =
            hash_pair(hash_pair(binding->generation, (uintptr_t)rule),
                      hash_bytes(description->name, span_name_length(description->name)));
    } else if (field) {
        update->amount = field_named(description, field);
        update->lacks_field = !update->amount.field || is_text(update->amount.field) ||
                              update->amount.field->shape != SILLAGE_SHAPE_SINGLE;
    }
    /* A timed span's key and its filter's verdict come from its beginning. */
    if (!is_timed || role.begins)
        link_key(update, rules, published, description, is_whole_span, context_bits);
    if (update->has_fixed_key && !update->lacks_field && !is_rejected)
        update->fixed_key = find_key(&map->table, update, NULL);

    const uint32_t cell = update->fixed_key ? LOAD(&update->fixed_key->cell, RELAXED) : 0;
    map->only_cell = map->update_count == 1 && update->operation == MAP_COUNT && !filter &&
                             map_key_fits(&map->table, cell, MAP_COUNT)
                         ? map_cells(&map->table, 0, cell)
                         : NULL;
    return true;
}

static uint32_t map_own_part(const struct map_table *table)
{
    const uint32_t known = LOAD(&this_thread.area->cpu_id, RELAXED);

    if (known < table->part_count)
        return known;

    const int saved = errno;
    const uint32_t cpu = sched_getcpu();
    errno = saved;
    return cpu % table->part_count;
}

static void miss(const struct map_table *table, enum map_miss reason)
{
    __atomic_fetch_add(map_cells(table, map_own_part(table), reason), 1, __ATOMIC_RELAXED);
}

/* NULL if the event changes nothing, which has then been counted unless a filter said so. */
static struct map_key *key_for(const struct map_table *table, const struct planned_update *update,
                               const struct emitted_event *event)
{
    if (update->is_rejected ||
        (update->filter && !filter_accepts(update->filter->program, event->values,
                                           &this_thread.contexts, event->caller)))
        return NULL;
    if (update->lacks_field) {
        miss(table, MAP_MISS_NO_FIELD);
        return NULL;
    }

    struct map_key *key =
        update->has_fixed_key ? update->fixed_key : find_key(table, update, event);
    if (!key)
        miss(table, MAP_MISS_FULL);
    return key;
}

static struct map_key *follow_span(const struct map_table *table,
                                   const struct planned_update *update,
                                   const struct emitted_event *event, int64_t *duration)
{
    struct open_span_note note;

    if (update->span.begins) {
        note.key = key_for(table, update, event);
        note.begin = monotonic_now();
        open_spans_begin(update->span_key, event, note);
        return NULL;
    }

    const uint64_t now = monotonic_now();
    if (!open_spans_end(update->span_key, event, &note)) {
        miss(table, MAP_MISS_UNPAIRED);
        return NULL;
    }
    *duration = now - note.begin;
    return note.key;
}

static void add(const struct map_table *table, struct map_key *key, enum map_operation operation,
                int64_t amount)
{
    const uint32_t cell = LOAD(&key->cell, RELAXED);

    if (!map_key_fits(table, cell, operation))
        return;

    uint64_t *cells = map_cells(table, map_own_part(table), cell);
    map_add(key, cells, amount);
    if (operation == MAP_HISTOGRAM)
        __atomic_fetch_add(&cells[1 + map_bucket(amount)], 1, __ATOMIC_RELAXED);
}

void map_target_apply(const struct map_target *map, const struct emitted_event *event)
{
    const struct map_key *changed[map->update_count];
    uint32_t changed_count = 0;

    for (const struct planned_update *update = map->updates; update; update = update->next) {
        int64_t amount = 1;
        struct map_key *key = update->span.kind != SPAN_NONE
                                  ? follow_span(&map->table, update, event, &amount)
                                  : key_for(&map->table, update, event);

        for (uint32_t i = 0; i < changed_count && !map->counts_each_match; i++)
            key = changed[i] == key ? NULL : key;
        if (key && update->amount.field && !amount_of(&update->amount, event, &amount))
            miss(&map->table, MAP_MISS_NO_FIELD);
        else if (key)
            add(&map->table, (struct map_key *)(changed[changed_count++] = key), update->operation,
                amount);
    }
}
