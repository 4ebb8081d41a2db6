#include "cli/session/map_views.h"

#include "base/glob.h"
#include "base/list.h"
#include "base/sorted.h"

#include <pwd.h>
#include <sys/param.h>

void map_selection_free(struct map_selection *selection)
{
    string_vector_free(&selection->channels);
    string_vector_free(&selection->keys);
    string_vector_free(&selection->key_globs);
    VECTOR_FREE(&selection->users);
    VECTOR_FREE(&selection->processes);
    VECTOR_FREE(&selection->parts);
}

bool map_is_selected(const struct map_selection *selection, const struct map_config *map)
{
    return (!selection->channels.count || strings_contain(&selection->channels, map->name)) &&
           (!selection->domains || selection->domains >> map->domain & 1);
}

static bool has_id(const number_vector *ids, uint64_t id)
{
    VECTOR_FOR_EACH(each, ids) {
        if (*each == id)
            return true;
    }
    return false;
}

static bool selects_group(const struct map_selection *selection, const struct read_group *group)
{
    return (!selection->all_of && !selection->users.count && !selection->processes.count) ||
           selection->all_of >> group->kind & 1 ||
           (group->kind == MAP_GROUP_USER && has_id(&selection->users, group->owner)) ||
           (group->kind == MAP_GROUP_PROCESS && has_id(&selection->processes, group->owner));
}

static bool selects_row(const struct map_selection *selection, const struct map_row *row)
{
    const char *text = row->key->text;
    bool is_named = (!selection->keys.count && !selection->key_globs.count) ||
                    strings_contain(&selection->keys, text);

    VECTOR_FOR_EACH(glob, &selection->key_globs)
        is_named |= glob_matches(*glob, text, strlen(text));
    return is_named && (!selection->leaves_out_zeros || row->value || row->count);
}

static void add_value(const struct map_config *map, struct map_row *row,
                      const struct read_value *value)
{
    /* Cells always have 64 bits. A narrower counter is their low half, as if it had wrapped. */
    const bool is_narrow = map->value_type == MAP_VALUES_32 && row->key->operation != MAP_HISTOGRAM;
    const int64_t own = is_narrow ? (int32_t)value->value : value->value;

    row->has_overflowed |= value->has_overflowed || own != value->value;
    row->has_overflowed |= __builtin_add_overflow(row->value, own, &row->value);
    VECTOR_FOR_EACH(bucket, &value->buckets) {
        row->buckets = row->buckets ?: allocate(MAP_BUCKET_COUNT, sizeof *row->buckets);
        row->buckets[MIN(bucket->bucket, MAP_BUCKET_COUNT - 1)] += bucket->count;
        row->count += bucket->count;
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct map_selection *selection = context;
    const struct map_row *a = selection->descends ? right : left;
    const struct map_row *b = selection->descends ? left : right;

    return (selection->sorts_by_value ? COMPARE(a->value, b->value) : 0)
               ?: strcmp(a->key->text, b->key->text)
               ?: COMPARE(a->key->operation, b->key->operation);
}

static void fill_rows(struct map_view *view, const struct map_selection *selection)
{
    const struct map_reading *map = view->map;
    AUTO_FREE bool *has_part = allocate(map->cpu_count, sizeof *has_part);
    size_t kept = 0;

    VECTOR_FOR_EACH(part, &view->parts)
        has_part[*part] = true;
    VECTOR_FOR_EACH(key, &map->keys)
        VECTOR_ADD(&view->rows)->key = key;
    VECTOR_FOR_EACH(group, &view->groups) {
        VECTOR_FOR_EACH(value, &(*group)->values) {
            if (value->key < map->keys.count && value->part < map->cpu_count &&
                (has_part[value->part] || !map_group_has_parts(*group)))
                add_value(&map->config, &view->rows.items[value->key], value);
        }
    }
    if (view->rows.count)
        qsort_r(view->rows.items, view->rows.count, sizeof *view->rows.items, compare_rows,
                (void *)selection);
    VECTOR_FOR_EACH(row, &view->rows) {
        if (kept < selection->most_rows && selects_row(selection, row))
            view->rows.items[kept++] = *row;
        else
            free(row->buckets);
    }
    view->rows.count = kept;
}

static void add_group(map_views *views, const struct map_reading *map,
                      const struct map_selection *selection, const struct read_group *group)
{
    const bool has_parts = map_group_has_parts(group);
    const enum map_level level =
        has_parts ? selection->level : MIN(selection->level, MAP_PER_OWNER);
    struct map_view *view = views->count ? &views->items[views->count - 1] : NULL;
    bool is_listed = false;

    for (uint32_t part = 0; part < (has_parts ? map->cpu_count : 1); part++) {
        if (has_parts && selection->parts.count && !has_id(&selection->parts, part))
            continue;
        if (!view || view->map != map || level == MAP_PER_PART ||
            (level == MAP_PER_OWNER && !is_listed)) {
            *(view = VECTOR_ADD(views)) = (struct map_view){map, .level = level};
            is_listed = false;
        }
        if (!is_listed)
            *VECTOR_ADD(&view->groups) = group;
        is_listed = true;
        if (has_parts && !has_id(&view->parts, part))
            *VECTOR_ADD(&view->parts) = part;
    }
}

void map_views_add(map_views *views, const struct map_reading *map,
                   const struct map_selection *selection)
{
    const size_t first = views->count;

    VECTOR_FOR_EACH(group, &map->groups) {
        if (selects_group(selection, group))
            add_group(views, map, selection, group);
    }
    for (size_t index = first; index < views->count; index++)
        fill_rows(&views->items[index], selection);
}

void map_views_free(map_views *views)
{
    VECTOR_FOR_EACH(view, views) {
        VECTOR_FOR_EACH(row, &view->rows)
            free(row->buckets);
        VECTOR_FREE(&view->rows);
        VECTOR_FREE(&view->groups);
        VECTOR_FREE(&view->parts);
    }
    VECTOR_FREE(views);
}

uint64_t map_row_percentile(const struct map_row *row, unsigned percent)
{
    const uint64_t rank = row->count / 100 * percent + (row->count % 100 * percent + 99) / 100;
    uint32_t bucket = 0;

    for (uint64_t seen = row->buckets[0]; seen < rank && bucket + 1 < MAP_BUCKET_COUNT;)
        seen += row->buckets[++bucket];
    return map_bucket_floor(bucket) + (map_bucket_floor(bucket + 1) - map_bucket_floor(bucket)) / 2;
}

const char *map_value_type_of(const struct map_config *map)
{
    return map_value_type_names[map->value_type ?: MAP_VALUES_64];
}

const char *map_owner_name(const struct read_group *group)
{
    const struct passwd *user = group->kind == MAP_GROUP_USER ? getpwuid(group->owner) : NULL;

    return user ? user->pw_name : group->program;
}
