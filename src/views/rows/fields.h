/* The fields of events as columns. */
#pragma once

#include "views/rows/scan.h"

/* Gives the field a column, unless it has one from another class, whose type it then widens. */
void row_table_add_field(struct row_table *table, enum row_part part, const struct field *field);

/* The field that a column shows in the events of a class, or NULL. */
const struct field *row_origin_field(const struct row_origin *origin,
                                     const struct event_class *class);

/* Those fields for each class and column of a scan, found when they are first needed. */
struct field_bindings {
    VECTOR(const struct field **) by_class;
};

const struct field **field_bindings_make(struct field_bindings *bindings,
                                         const struct row_table *table,
                                         const struct event_class *class);
void field_bindings_free(struct field_bindings *bindings);

static inline const struct field **field_bindings_of(struct field_bindings *bindings,
                                                     const struct row_table *table,
                                                     const struct event_class *class)
{
    return class->index < bindings->by_class.count && bindings->by_class.items[class->index]
               ? bindings->by_class.items[class->index]
               : field_bindings_make(bindings, table, class);
}

/* One member of the JSON in the column `fields`, and a comma. An enumeration is two, as in columns.
 */
void append_field_member(struct buffer *json, const struct field *field, const struct value *value,
                         const char *suffix);

struct row_cell field_cell_slowly(struct row_scan *scan, size_t column, const struct field *field,
                                  const struct value *value, struct buffer *scratch);

/* `field` may be NULL. */
static inline struct row_cell field_cell(struct row_scan *scan, size_t column,
                                         const struct field *field, const struct ctf_event *event,
                                         struct buffer *scratch)
{
    if (!field)
        return (struct row_cell){0};

    const struct value *value = event_value(event, field);

    if (field->kind == FIELD_INTEGER && !field->labels && (int64_t)value->integer >= 0)
        return integer_cell((int64_t)value->integer);
    return field->kind == FIELD_TEXT ? text_cell(value->text, value->length)
                                     : field_cell_slowly(scan, column, field, value, scratch);
}
