/* A session's maps as tables for people, LTTng's machine interface, Prometheus text and SQL. */
#include "base/escape.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/units.h"
#include "cli/result.h"
#include "cli/session/map_views.h"

#include <inttypes.h>
#include <stdio.h>

static const unsigned percents[] = {50, 90, 99, 100};

static struct shown show_amount(const struct map_row *row, int64_t amount)
{
    struct shown shown;

    if (row->key->is_duration && amount >= 0)
        return show_duration(amount);
    snprintf(shown.text, sizeof shown.text, "%" PRId64, amount);
    return shown;
}

static void say_title(const struct map_view *view, const char *session)
{
    const struct read_group *group = view->groups.items[0];
    const char *name = map_owner_name(group);
    AUTO_BUFFER struct buffer owner = {0};

    buffer_append_string(&owner, "");
    if (view->level != MAP_PER_CHANNEL && map_group_has_parts(group))
        buffer_printf(&owner, ", %s %" PRIu32 "%s%s%s",
                      group->kind == MAP_GROUP_USER ? "user" : "process", group->owner,
                      name ? " (" : "", name ?: "", name ? ")" : "");
    if (view->level != MAP_PER_CHANNEL && group->kind == MAP_GROUP_SHARED)
        buffer_append_string(&owner, ", shared counters");
    if (view->level == MAP_PER_PART)
        buffer_printf(&owner, ", CPU %" PRIu64, view->parts.items[0]);
    say("%s map channel %s of session %s%s", domain_table[view->map->config.domain].label,
        view->map->config.name, session, owner.data);
}

static void say_rows(const struct map_view *view, bool histograms)
{
    bool has_heading = false;

    VECTOR_FOR_EACH(row, &view->rows) {
        const char *overflow = row->has_overflowed ? "  (overflowed)" : "";
        AUTO_BUFFER struct buffer line = {0};

        if ((row->key->operation == MAP_HISTOGRAM) != histograms)
            continue;
        if (!has_heading && histograms)
            say("%12s%12s%12s%12s%12s%14s  Key", "Count", "Median", "90%", "99%", "Max", "Sum");
        else if (!has_heading)
            say("%12s  Key", "Value");
        has_heading = true;
        if (histograms)
            buffer_printf(&line, "%12" PRIu64, row->count);
        for (size_t i = 0; histograms && i < COUNT_OF(percents); i++)
            buffer_printf(&line, " %11s",
                          row->count ? show_amount(row, map_row_percentile(row, percents[i])).text
                                     : "-");
        buffer_printf(&line, histograms ? " %13s" : "%12s", show_amount(row, row->value).text);
        say("%s  %s%s", line.data, row->key->text, overflow);
    }
}

void map_views_say(const map_views *views, const char *session)
{
    VECTOR_FOR_EACH(view, views) {
        if (view > views->items)
            say("%s", "");
        say_title(view, session);
        if (!view->rows.count)
            say("  No counters");
        say_rows(view, false);
        say_rows(view, true);
    }
}

static void describe_group(struct element *parent, const struct map_view *view,
                           const struct read_group *group)
{
    struct element *element = add_object(parent, "map_group");

    add_text(element, "type", map_group_names[group->kind]);
    add_text(element, "effective_value_type", map_value_type_of(&view->map->config));
    if (map_group_has_parts(group))
        add_number(element, "owner_id", group->owner);
    if (map_owner_name(group))
        add_text(element, "owner_name", map_owner_name(group));
}

static void describe_histogram(struct element *parent, const struct map_row *row)
{
    static const char *const names[] = {"median", "p90", "p99", "max"};
    struct element *histogram = add_object(parent, "histogram");

    histogram->json_only = true;
    add_number(histogram, "count", row->count);
    for (size_t i = 0; row->count && i < COUNT_OF(percents); i++)
        add_number(histogram, names[i], map_row_percentile(row, percents[i]));

    struct element *buckets = add_list(histogram, "buckets");
    for (uint32_t at = 0; row->count && at < MAP_BUCKET_COUNT; at++) {
        struct element *bucket = row->buckets[at] ? add_object(buckets, "bucket") : NULL;

        if (!bucket)
            continue;
        add_number(bucket, "least", map_bucket_floor(at));
        add_number(bucket, "most", map_bucket_floor(at + 1) - 1);
        add_number(bucket, "count", row->buckets[at]);
    }
}

static void describe_row(struct element *rows, const struct map_row *row)
{
    struct element *element = add_object(rows, "row");

    add_text(element, "key", row->key->text);
    add_signed(element, "value", row->value)->attributes =
        row->has_overflowed ? " has_overflow=\"true\"" : " has_overflow=\"false\"";
    add_bool(element, "has_overflow", row->has_overflowed)->json_only = true;
    add_text(element, "operation", map_operation_names[row->key->operation])->json_only = true;
    if (row->key->is_duration)
        add_text(element, "unit", "ns")->json_only = true;
    if (row->key->operation == MAP_HISTOGRAM)
        describe_histogram(element, row);
}

void map_views_describe(const map_views *views, const char *session, struct element *parent)
{
    static const char *const names[] = {"per_channel_map_table", "per_owner_map_table",
                                        "per_part_map_table"};
    struct element *all = add_list(parent, "show-maps");

    VECTOR_FOR_EACH(view, views) {
        const struct map_reading *map = view->map;
        struct element *table = add_object(all, names[view->level]);

        add_text(table, "session_name", session);
        add_text(table, "channel_name", map->config.name);
        add_text(table, "channel_type", domain_table[map->config.domain].trigger_name);

        struct element *groups =
            view->level == MAP_PER_CHANNEL ? add_list(table, "map_groups") : table;
        VECTOR_FOR_EACH(group, &view->groups)
            describe_group(groups, view, *group);

        struct element *parts = view->level == MAP_PER_PART ? table : add_list(table, "part_ids");
        VECTOR_FOR_EACH(part, &view->parts)
            add_number(parts, "part_id", *part);

        struct element *rows = add_list(table, "rows");
        VECTOR_FOR_EACH(row, &view->rows)
            describe_row(rows, row);

        struct element *missed = add_object(table, "turned_away");
        missed->json_only = true;
        add_number(missed, "full", map->without_room);
        add_number(missed, "no_field", map->without_field);
        add_number(missed, "unpaired", map->unpaired);
    }
}

/* The text must be UTF-8. Other bytes are spelt out, so that two keys never become one. */
static void put_label(struct buffer *out, const char *name, const char *text)
{
    uint32_t character;

    buffer_printf(out, "%s%s=\"", out->size ? "," : "", name);
    for (size_t left = strlen(text), size; left; text += size ?: 1, left -= size ?: 1) {
        size = utf8_decode(text, left, &character);
        if (!size || (character < ' ' && character != '\n') ||
            (character >= 0x7f && character < 0xa0))
            buffer_printf(out, "\\\\x%02x", size ? character : (uint8_t)*text);
        else if (strchr("\\\"\n", *text))
            buffer_printf(out, "\\%c", *text == '\n' ? 'n' : *text);
        else
            buffer_append(out, text, size);
    }
    buffer_append_string(out, "\"");
}

static void put_map_labels(struct buffer *labels, const char *session, const struct map_config *map)
{
    put_label(labels, "session", session);
    put_label(labels, "channel", map->name);
    put_label(labels, "type", domain_table[map->domain].trigger_name);
}

/* Durations are in seconds there, and are written exactly. */
static struct shown metric_value(const struct map_row *row, uint64_t amount, bool is_signed)
{
    struct shown shown;

    if (row->key->is_duration)
        snprintf(shown.text, sizeof shown.text, "%" PRIu64 ".%09" PRIu64, amount / 1000000000,
                 amount % 1000000000);
    else
        snprintf(shown.text, sizeof shown.text, is_signed ? "%" PRId64 : "%" PRIu64, amount);
    return shown;
}

/* A bucket for each power of two, so that the same ones are there at the next scrape. */
static void put_buckets(struct buffer *out, const char *name, const char *labels,
                        const struct map_row *row)
{
    uint64_t seen = 0;

    for (uint32_t at = 0; seen < row->count && at < MAP_BUCKET_COUNT;) {
        for (const uint32_t end = at + (1 << MAP_BUCKET_BITS); at < end; at++)
            seen += row->buckets[at];
        buffer_printf(out, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, labels,
                      metric_value(row, map_bucket_floor(at) - 1, false).text, seen);
    }
    buffer_printf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, row->count);
    buffer_printf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, row->count);
}

static void put_metric(struct buffer *out, const char *name, const char *session,
                       const struct map_view *view, const struct map_row *row)
{
    const struct read_group *group = view->groups.items[0];
    const bool is_histogram = row->key->operation == MAP_HISTOGRAM;
    AUTO_BUFFER struct buffer labels = {0};

    put_map_labels(&labels, session, &view->map->config);
    if (view->level != MAP_PER_CHANNEL && map_group_has_parts(group))
        buffer_printf(&labels, ",%s=\"%" PRIu32 "\"", group->kind == MAP_GROUP_USER ? "uid" : "pid",
                      group->owner);
    if (view->level == MAP_PER_PART)
        buffer_printf(&labels, ",cpu=\"%" PRIu64 "\"", view->parts.items[0]);
    put_label(&labels, "key", row->key->text);
    if (is_histogram)
        put_buckets(out, name, labels.data, row);
    buffer_printf(out, "%s%s{%s} %s\n", name, is_histogram ? "_sum" : "", labels.data,
                  metric_value(row, row->value, true).text);
}

static void put_misses(struct buffer *out, const map_views *views, const char *session)
{
    buffer_append_string(out, "# HELP sillage_map_turned_away_total Events that changed no key.\n"
                              "# TYPE sillage_map_turned_away_total counter\n");
    VECTOR_FOR_EACH(view, views) {
        const struct map_reading *map = view->map;
        const char *const reasons[] = {"full", "no_field", "unpaired"};
        const uint64_t counts[] = {map->without_room, map->without_field, map->unpaired};
        AUTO_BUFFER struct buffer labels = {0};

        put_map_labels(&labels, session, &map->config);
        for (size_t i = 0; i < COUNT_OF(counts) && (view == views->items || view[-1].map != map);
             i++)
            buffer_printf(out, "sillage_map_turned_away_total{%s,reason=\"%s\"} %" PRIu64 "\n",
                          labels.data, reasons[i], counts[i]);
    }
}

void map_views_as_prometheus(const map_views *views, const char *session, struct buffer *out)
{
    static const struct {
        enum map_operation operation;
        bool is_duration;
        const char *name, *type, *help;
    } families[] = {
        {MAP_COUNT, false, "sillage_map_events_total", "counter", "Events of each key."},
        {MAP_SUM, false, "sillage_map_amount", "gauge", "The sum of a field."},
        {MAP_SUM, true, "sillage_map_span_seconds_total", "counter", "The time in spans."},
        {MAP_HISTOGRAM, false, "sillage_map_values", "histogram", "The values of a field."},
        {MAP_HISTOGRAM, true, "sillage_map_duration_seconds", "histogram", "The lengths of spans."},
    };

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const size_t start = out->size;

        VECTOR_FOR_EACH(view, views) {
            VECTOR_FOR_EACH(row, &view->rows) {
                if (row->key->operation != families[i].operation ||
                    row->key->is_duration != families[i].is_duration)
                    continue;
                if (out->size == start)
                    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", families[i].name,
                                  families[i].help, families[i].name, families[i].type);
                put_metric(out, families[i].name, session, view, row);
            }
        }
    }
    put_misses(out, views, session);
}

/* The names of the first four tables, of the view and of their columns are LTTng's. */
static const char sql_schema[] =
    "CREATE TABLE channels (id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL);\n"
    "CREATE TABLE groups (id INTEGER PRIMARY KEY, channel_id INTEGER NOT NULL, type TEXT NOT "
    "NULL,\n"
    "  owner_id INTEGER, owner_name TEXT, value_type TEXT NOT NULL);\n"
    "CREATE TABLE keys (id INTEGER PRIMARY KEY, name TEXT NOT NULL, operation TEXT NOT NULL);\n"
    "CREATE TABLE entries (group_id INTEGER NOT NULL, part_id INTEGER, key_id INTEGER NOT NULL,\n"
    "  value INTEGER NOT NULL, has_overflow INTEGER NOT NULL);\n"
    "CREATE TABLE buckets (group_id INTEGER NOT NULL, part_id INTEGER, key_id INTEGER NOT NULL,\n"
    "  least INTEGER NOT NULL, most INTEGER NOT NULL, count INTEGER NOT NULL);\n"
    "CREATE VIEW vmap (channel_name, channel_type, group_type, owner_id, owner_name, value_type,\n"
    "  part_id, key, value, has_overflow) AS\n"
    "  SELECT channels.name, channels.type, groups.type, owner_id, owner_name, value_type, "
    "part_id,\n"
    "    keys.name, value, has_overflow\n"
    "  FROM channels, groups, entries, keys\n"
    "  WHERE channel_id = channels.id AND group_id = groups.id AND key_id = keys.id;\n";

/* A control character would act on a terminal that shows the script. */
static void put_sql_text(struct buffer *out, const char *text)
{
    buffer_append_string(out, text ? "'" : "NULL");
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++) {
        const bool is_c1 = *at == 0xc2 && (at[1] & 0xe0) == 0x80;

        if (*at < ' ' || *at == 0x7f || is_c1)
            buffer_printf(out, "' || char(%d) || '", *(at += is_c1));
        else
            buffer_printf(out, *at == '\'' ? "'%c" : "%c", *at);
    }
    buffer_append_string(out, text ? "'" : "");
}

static void put_sql_rows(struct buffer *out, const struct map_view *view, size_t group_id,
                         struct map *key_ids)
{
    AUTO_FREE char *part =
        view->parts.count ? format_string("%" PRIu64, view->parts.items[0]) : copy_string("NULL");

    VECTOR_FOR_EACH(row, &view->rows) {
        const uint64_t hash =
            hash_bytes(row->key->text, strlen(row->key->text)) + row->key->operation;

        if (!map_get(key_ids, hash)) {
            map_set(key_ids, hash, key_ids->count + 1);
            buffer_printf(out, "INSERT INTO keys VALUES (%zu, ", key_ids->count);
            put_sql_text(out, row->key->text);
            buffer_printf(out, ", '%s');\n", map_operation_names[row->key->operation]);
        }

        AUTO_FREE char *place =
            format_string("%zu, %s, %" PRIu64, group_id, part, map_get(key_ids, hash));
        buffer_printf(out, "INSERT INTO entries VALUES (%s, %" PRId64 ", %d);\n", place, row->value,
                      row->has_overflowed);
        for (uint32_t at = 0; row->count && at < MAP_BUCKET_COUNT; at++) {
            if (row->buckets[at])
                buffer_printf(
                    out,
                    "INSERT INTO buckets VALUES (%s, %" PRIu64 ", %" PRIu64 ", %" PRIu64 ");\n",
                    place, map_bucket_floor(at), map_bucket_floor(at + 1) - 1, row->buckets[at]);
        }
    }
}

void map_views_as_sql(const map_views *views, const map_readings *maps, struct buffer *out)
{
    struct map key_ids = {0};
    size_t group_id = 0;

    buffer_printf(out, "%sBEGIN;\n", sql_schema);
    VECTOR_FOR_EACH(map, maps) {
        buffer_printf(out, "INSERT INTO channels VALUES (%td, ", map - maps->items + 1);
        put_sql_text(out, map->config.name);
        buffer_printf(out, ", '%s');\n", domain_table[map->config.domain].trigger_name);
    }
    VECTOR_FOR_EACH(view, views) {
        const struct read_group *group = view->groups.items[0];

        if (!group_id || view[-1].groups.items[0] != group) {
            buffer_printf(out, "INSERT INTO groups VALUES (%zu, %td, '%s', ", ++group_id,
                          view->map - maps->items + 1, map_group_names[group->kind]);
            buffer_printf(out, map_group_has_parts(group) ? "%" PRIu32 ", " : "NULL, ",
                          group->owner);
            put_sql_text(out, map_owner_name(group));
            buffer_printf(out, ", '%s');\n", map_value_type_of(&view->map->config));
        }
        put_sql_rows(out, view, group_id, &key_ids);
    }
    buffer_append_string(out, "COMMIT;\n");
    map_free(&key_ids);
}
