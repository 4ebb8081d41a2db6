#include "views/rows/fields.h"

#include "views/text/append.h"
#include "views/text/json.h"

#include <math.h>
#include <stdio.h>

enum {
    /* SQLite's limit is 2,000. Fields past this are still in the column `fields`. */
    MOST_FIELD_COLUMNS = 1900
};

static enum row_type type_of(const struct field *field)
{
    if (field->is_optional)
        return type_of(field->members);
    if (field->kind == FIELD_INTEGER)
        return field->bits == 64 && !field->is_signed ? ROW_UNSIGNED : ROW_INTEGER;
    return field->kind == FIELD_REAL ? ROW_REAL : field->kind == FIELD_TEXT ? ROW_TEXT : ROW_JSON;
}

static void add_or_widen(struct row_table *table, struct row_column column,
                         struct row_origin origin)
{
    for (size_t i = 0; i < table->origins.count; i++) {
        const struct row_origin *had = &table->origins.items[i];

        if (had->part == origin.part && had->is_label == origin.is_label &&
            strcmp(had->field, origin.field) == 0) {
            if (table->columns.items[i].type != column.type)
                table->columns.items[i].type = ROW_ANY;
            return;
        }
    }
    if (table->columns.count == MOST_FIELD_COLUMNS)
        return;
    if (origin.part == PART_END_PAYLOAD || origin.is_label)
        column.name =
            pool_adopt(&table->memory, format_string("%s%s%s", column.name,
                                                     origin.part == PART_END_PAYLOAD ? "_end" : "",
                                                     origin.is_label ? "_label" : ""));
    row_table_add(table, column, origin, origin.part == PART_CONTEXT ? "context" : "fields");
}

void row_table_add_field(struct row_table *table, enum row_part part, const struct field *field)
{
    /* A name that starts with an underscore is that of a sequence's length. */
    struct row_column column = {field->name, type_of(field),
                                .is_hidden = *field->name == '_' || part == PART_END_PAYLOAD,
                                .is_coarse = part == PART_CONTEXT || field->labels};
    struct row_origin origin = {part, .field = field->name};

    add_or_widen(table, column, origin);
    if (field->kind != FIELD_INTEGER || !field->labels)
        return;
    column.type = ROW_TEXT;
    origin.is_label = true;
    add_or_widen(table, column, origin);
}

const struct field *row_origin_field(const struct row_origin *origin,
                                     const struct event_class *class)
{
    if (origin->part == PART_OWN)
        return NULL;

    const struct field *field = origin->part == PART_CONTEXT
                                    ? event_class_context(class, origin->field)
                                    : event_class_field(class, origin->field);

    return field && origin->is_label && !field->labels ? NULL : field;
}

const struct field **field_bindings_make(struct field_bindings *bindings,
                                         const struct row_table *table,
                                         const struct event_class *class)
{
    const struct field **fields = allocate(table->origins.count, sizeof *fields);

    for (size_t i = 0; i < table->origins.count; i++)
        fields[i] = row_origin_field(&table->origins.items[i], class);
    while (bindings->by_class.count <= class->index)
        (void)VECTOR_ADD(&bindings->by_class);
    return bindings->by_class.items[class->index] = fields;
}

void field_bindings_free(struct field_bindings *bindings)
{
    VECTOR_FOR_EACH(fields, &bindings->by_class)
        free(*fields);
    VECTOR_FREE(&bindings->by_class);
}

static struct row_cell label_cell(const struct field *field, uint64_t integer,
                                  struct buffer *scratch)
{
    for (size_t i = 0; i < field->label_count; i++) {
        if (!label_covers(field, &field->labels[i], integer))
            continue;
        append_string(scratch, scratch->size ? "," : "");
        append_string(scratch, field->labels[i].name);
    }
    return buffer_cell(scratch);
}

static void append_key(struct buffer *json, const char *name, const char *suffix, const char *last)
{
    json_append_string(json, name);
    json->size--;
    append_string(json, suffix);
    append_string(json, last);
}

void append_field_member(struct buffer *json, const struct field *field, const struct value *value,
                         const char *suffix)
{
    AUTO_BUFFER struct buffer labels = {0};

    append_key(json, field->name, suffix, "\":");
    if (field->kind != FIELD_INTEGER || !field->labels) {
        json_append_value(json, field, value);
    } else {
        append_decimal(json, value->integer, field->is_signed);
        append_string(json, ",");
        append_key(json, field->name, suffix, "_label\":");
        cell_append_json(json, &(struct row_column){0}, label_cell(field, value->integer, &labels));
    }
    append_string(json, ",");
}

/* A float that was 0.1 in the program must equal 0.1 in SQL, as it does in every other output. */
static struct row_cell real_cell(const struct field *field, const struct value *value,
                                 struct buffer *scratch)
{
    if (isnan(value->real))
        return (struct row_cell){0};
    if (field->bits != 32 || isinf(value->real))
        return (struct row_cell){CELL_REAL, .real = value->real};
    json_append_value(scratch, field, value);
    buffer_append_string(scratch, "");
    return (struct row_cell){CELL_REAL, .real = strtod(scratch->data, NULL)};
}

struct row_cell field_cell_slowly(struct row_scan *scan, size_t column, const struct field *field,
                                  const struct value *value, struct buffer *scratch)
{
    if (field->is_optional)
        return value->integer
                   ? (struct row_cell){0}
                   : field_cell_slowly(scan, column, field->members,
                                       member_value(field, value, field->members), scratch);
    if (field->kind == FIELD_TEXT)
        return text_cell(value->text, value->length);
    if (field->kind == FIELD_REAL)
        return real_cell(field, value, scratch);
    if (field->kind != FIELD_INTEGER) {
        json_append_value(scratch, field, value);
        return buffer_cell(scratch);
    }
    if (scan->table->origins.items[column].is_label)
        return label_cell(field, value->integer, scratch);
    if (!field->is_signed && (int64_t)value->integer < 0 && field->base != 16)
        scan->wrapped_column = scan->table->columns.items[column].name;
    return integer_cell((int64_t)value->integer);
}
