#include "analysis/activity.h"

#include "analysis/instances.h"
#include "analysis/symbols/symbols.h"
#include "base/hash.h"

#include <inttypes.h>

#define OTHERS "(others)"

static struct activity *add(struct activities *activities, enum activity_kind kind, uint64_t key)
{
    struct activity *activity = NEW(struct activity);

    activity->index = activities->all.count;
    activity->kind = kind;
    *VECTOR_ADD(&activities->all) = activity;
    map_set_pointer(&activities->by_key, key, activity);
    return activity;
}

static bool has_room(struct activities *activities)
{
    activities->overflowed |= activities->all.count >= MOST_ACTIVITIES;
    return !activities->overflowed;
}

static uint64_t name_key(enum activity_kind kind, const char *name)
{
    return hash_bytes(name, strlen(name)) + kind;
}

struct activity *activity_named(struct activities *activities, enum activity_kind kind,
                                const char *name)
{
    if (!map_get(&activities->by_key, name_key(kind, name)) && !has_room(activities))
        name = OTHERS;

    struct activity *activity = map_get_pointer(&activities->by_key, name_key(kind, name));
    if (!activity) {
        activity = add(activities, kind, name_key(kind, name));
        activity->name = copy_string(name);
    }
    return activity;
}

struct activity *activity_within(struct activities *activities, enum activity_kind kind,
                                 const char *name, uint64_t scope)
{
    const uint64_t key = hash_pair(name_key(kind, name), scope);
    struct activity *activity = map_get_pointer(&activities->by_key, key);

    if (activity)
        return activity;
    if (!has_room(activities))
        return activity_named(activities, kind, OTHERS);
    activity = add(activities, kind, key);
    activity->name = copy_string(name);
    return activity;
}

static const struct symbol_table *table_of(struct activities *activities, struct module *module)
{
    struct error *error = symbols_look_up(&activities->modules, module);

    if (error)
        *VECTOR_ADD(&activities->missing_symbols) = error;
    return &module->table;
}

static void describe(struct activities *activities, struct activity *activity,
                     const struct location *location)
{
    if (!location->module) {
        activity->name = format_string("0x%" PRIx64, location->offset);
        activities->has_unknown_address = true;
        return;
    }

    const struct symbol_table *table = table_of(activities, location->module);
    const struct symbol *symbol = symbol_table_find(table, location->offset);
    const struct source_line *line = symbol_table_line(table, location->offset);
    const char *file = basename(location->module->path);

    activity->name =
        symbol ? copy_string(symbol->name) : format_string("%s+0x%" PRIx64, file, location->offset);
    activity->source =
        line ? format_string("%s:%" PRIu32, basename(table->files.items[line->file]), line->line)
             : copy_string(file);
}

static struct activity *activity_in(struct activities *activities, enum activity_kind kind,
                                    const struct location *location)
{
    uint64_t identity[] = {kind, location->module ? location->module->index + 1 : 0,
                           location->offset};
    uint64_t key = hash_bytes(identity, sizeof identity);
    struct activity *activity = map_get_pointer(&activities->by_key, key);

    if (activity)
        return activity;
    if (!has_room(activities))
        return activity_named(activities, kind, OTHERS);
    activity = add(activities, kind, key);
    describe(activities, activity, location);
    return activity;
}

void activity_resolve(struct activities *activities, enum activity_kind kind, int64_t time,
                      struct known_address *known)
{
    const struct interpreted_function *function =
        modules_find_interpreted(&activities->modules, known->pid, known->address);

    if (function) {
        known->valid_until = INT64_MAX;
        known->activity = activity_within(activities, kind, function->name,
                                          hash_bytes(function->source, strlen(function->source)));
        if (!known->activity->source && !activities->overflowed)
            known->activity->source = copy_string(function->source);
        return;
    }

    /* A return address may already belong to the next line, or to the next function. */
    struct location location = modules_locate(&activities->modules, known->pid,
                                              known->address - (kind == ACTIVITY_SITE), time);

    known->valid_until = location.valid_until;
    known->activity = activity_in(activities, kind, &location);
}

struct activity *site_of_stack(struct activities *activities, uint64_t number)
{
    const struct named_stack *stack = stack_named(&activities->modules, number);

    if (!stack || !stack->frame->module)
        return NULL;
    return activity_in(activities, ACTIVITY_SITE,
                       &(struct location){stack->frame->module, .offset = stack->frame->offset});
}

char *variable_name(struct activities *activities, uint32_t pid, uint64_t address, int64_t time)
{
    struct location location = modules_locate(&activities->modules, pid, address, time);
    const struct symbol *symbol =
        location.module ? symbol_table_find(table_of(activities, location.module), location.offset)
                        : NULL;

    if (!symbol)
        return format_string("0x%" PRIx64, address);
    if (symbol->offset == location.offset)
        return copy_string(symbol->name);
    return format_string("%s+0x%" PRIx64, symbol->name, location.offset - symbol->offset);
}

void activities_free(struct activities *activities)
{
    VECTOR_FOR_EACH(activity, &activities->all) {
        histogram_free(&(*activity)->durations);
        slowest_free((*activity)->slowest);
        free((*activity)->name);
        free((*activity)->source);
        free(*activity);
    }
    VECTOR_FOR_EACH(error, &activities->missing_symbols)
        error_free(*error);
    VECTOR_FREE(&activities->all);
    VECTOR_FREE(&activities->missing_symbols);
    map_free(&activities->by_key);
    modules_free(&activities->modules);
}
