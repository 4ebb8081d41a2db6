#include "ctf/json/writer.h"

#include "base/escape.h"
#include "ctf/dialect.h"
#include "ctf/json/names.h"

#include <json-c/json.h>

static void set(json_object *object, const char *name, json_object *value)
{
    if (value)
        json_object_object_add(object, name, value);
}

/* JSON is UTF-8, and a program's or a host's name may be any bytes. To be freed. */
static char *as_utf8(const char *text)
{
    struct buffer valid = {0};
    uint32_t character;

    buffer_append_string(&valid, "");
    for (size_t left = strlen(text), size; left; text += size ?: 1, left -= size ?: 1) {
        size = utf8_decode(text, left, &character);
        buffer_append(&valid, size ? text : "\xef\xbf\xbd", size ?: 3);
    }
    return buffer_take(&valid);
}

static void set_text(json_object *object, const char *name, const char *text)
{
    AUTO_FREE char *valid = text ? as_utf8(text) : NULL;

    set(object, name, valid ? json_object_new_string(valid) : NULL);
}

static void set_count(json_object *object, const char *name, uint64_t count)
{
    set(object, name, json_object_new_uint64(count));
}

static json_object *add_object(json_object *object, const char *name)
{
    json_object *inner = json_object_new_object();

    set(object, name, inner);
    return inner;
}

static json_object *new_typed(const char *type)
{
    json_object *object = json_object_new_object();

    set_text(object, "type", type);
    return object;
}

static json_object *list_of(const char *text)
{
    json_object *list = json_object_new_array();

    json_object_array_add(list, json_object_new_string(text));
    return list;
}

static json_object *ranges_of(const struct label *label, bool is_signed)
{
    json_object *ranges = json_object_new_array();

    for (size_t i = 0; i < label->range_count; i++) {
        const uint64_t ends[] = {label->ranges[i].first, label->ranges[i].last};
        json_object *pair = json_object_new_array();

        for (size_t end = 0; end < COUNT_OF(ends); end++)
            json_object_array_add(pair, is_signed ? json_object_new_int64(ends[end])
                                                  : json_object_new_uint64(ends[end]));
        json_object_array_add(ranges, pair);
    }
    return ranges;
}

struct class_place {
    const struct schema *schema;
    enum root root;
    const struct type *around; /* the struct that has the lengths and tags of its own members */
};

static json_object *number_class(const struct class_place *place, const struct type *type)
{
    json_object *class = new_typed(type->kind == TYPE_REAL ? "fixed-length-floating-point-number"
                                   : type->is_signed       ? "fixed-length-signed-integer"
                                                           : "fixed-length-unsigned-integer");
    const enum byte_order order = type->byte_order ?: place->schema->byte_order;
    json_object *mappings = type->label_count ? add_object(class, "mappings") : NULL;

    set_count(class, "length", type->bits);
    set_count(class, "alignment", type->alignment);
    set_text(class, "byte-order", order == ORDER_BIG ? "big-endian" : "little-endian");
    if (type->kind == TYPE_INTEGER && type->base != 10)
        set_count(class, "preferred-display-base", type->base);
    for (size_t i = 0; i < type->label_count; i++) {
        AUTO_FREE char *name = as_utf8(type->labels[i].name);

        set(mappings, name, ranges_of(&type->labels[i], type->is_signed));
    }
    return class;
}

/* Gives the member that it leads to. */
static const struct member *set_location(const struct class_place *place, json_object *class,
                                         const char *name, const struct field_path *path)
{
    const struct member *member = place->around->members;
    json_object *location = add_object(class, name);

    while (strcmp(member->name, path->names[0]) != 0)
        member++;
    set_text(location, "origin", ctf_2_roots[place->root]);
    set(location, "path", list_of(member->name));
    return member;
}

static json_object *class_of(const struct class_place *place, const struct type *type);

static json_object *array_class(const struct class_place *place, const struct type *type)
{
    const struct type *element = type->members->type;
    const bool is_uuid = place->root == ROOT_PACKET_HEADER;
    AUTO_FREE char *name = format_string("%s-length-%s", type->reference ? "dynamic" : "static",
                                         element->is_character ? "string"
                                         : is_uuid             ? "blob"
                                                               : "array");
    json_object *class = new_typed(name);

    if (type->reference)
        set_location(place, class, "length-field-location", type->reference);
    else
        set_count(class, "length", type->length);
    if (is_uuid)
        set(class, "roles", list_of("metadata-stream-uuid"));
    else if (!element->is_character)
        set(class, "element-field-class", class_of(place, element));
    return class;
}

static json_object *member_class(const struct class_place *place, const struct member *member)
{
    json_object *object = json_object_new_object(), *class = class_of(place, member->type);
    const bool is_wait = member->role == ROLE_WAIT_BEGAN;

    set_text(object, "name", member->name);
    set(object, "field-class", class);
    if (!member->role || root_of_role(member->role) != place->root)
        return object;
    set(class, "roles", list_of(ctf_2_roles[is_wait ? ROLE_TIMESTAMP : member->role]));
    if (is_wait)
        set(add_object(add_object(class, "attributes"), SILLAGE_NAMESPACE), WAIT_BEGAN_ATTRIBUTE,
            json_object_new_boolean(true));
    return object;
}

static json_object *compound_class(const struct class_place *place, const struct type *type)
{
    const bool is_variant = type->kind == TYPE_VARIANT;
    json_object *class = new_typed(is_variant ? "variant" : "structure");
    json_object *members = json_object_new_array();
    const struct type *tag =
        is_variant ? set_location(place, class, "selector-field-location", type->reference)->type
                   : NULL;

    set(class, is_variant ? "options" : "member-classes", members);
    for (size_t i = 0; i < type->member_count; i++) {
        json_object *member = member_class(place, &type->members[i]);

        for (size_t at = 0; tag && at < tag->label_count; at++) {
            if (strcmp(tag->labels[at].name, type->members[i].label) == 0)
                set(member, "selector-field-ranges", ranges_of(&tag->labels[at], tag->is_signed));
        }
        json_object_array_add(members, member);
    }
    return class;
}

static json_object *class_of(const struct class_place *place, const struct type *type)
{
    if (type->kind == TYPE_STRING)
        return new_typed("null-terminated-string");
    if (type->kind == TYPE_ARRAY)
        return array_class(place, type);
    return type->kind <= TYPE_REAL ? number_class(place, type) : compound_class(place, type);
}

static void set_root(json_object *fragment, const char *name, const struct schema *schema,
                     enum root root, const struct type *type)
{
    if (type)
        set(fragment, name, class_of(&(struct class_place){schema, root, type}, type));
}

/* Takes the fragment. Each is on one line, so that a live viewer can be sent it by itself. */
static void put(struct buffer *out, json_object *fragment)
{
    buffer_printf(out, "%c%s\n", CTF_2_RECORD_SEPARATOR,
                  json_object_to_json_string_ext(fragment, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(fragment);
}

static void put_preamble(struct buffer *out, const struct schema *schema)
{
    json_object *fragment = new_typed("preamble"), *uuid = json_object_new_array();

    for (const char *at = schema->uuid; *at; at += 2) {
        at += *at == '-';
        json_object_array_add(uuid,
                              json_object_new_int(strtol((char[]){at[0], at[1], 0}, NULL, 16)));
    }
    set_count(fragment, "version", 2);
    set(fragment, "uuid", uuid);
    put(out, fragment);
}

static void put_trace(struct buffer *out, const struct schema *schema)
{
    json_object *fragment = new_typed("trace-class");
    json_object *environment = add_object(fragment, "environment");

    set_text(fragment, "namespace", LTTNG_NAMESPACE);
    set_text(fragment, "name", "");
    set_text(fragment, "uid", schema->uuid);
    VECTOR_FOR_EACH(entry, &schema->env) {
        if (entry->text)
            set_text(environment, entry->name, entry->text);
        else
            set(environment, entry->name, json_object_new_int64(entry->integer));
    }
    set_root(fragment, "packet-header-field-class", schema, ROOT_PACKET_HEADER,
             schema->packet_header);
    put(out, fragment);
}

static void put_clock(struct buffer *out, const struct clock *clock)
{
    json_object *fragment = new_typed("clock-class");
    json_object *offset = add_object(fragment, "offset-from-origin");
    const int64_t frequency = clock->frequency, cycles = clock->offset_cycles;
    /* The cycles must be fewer than a second's, and not negative. */
    const int64_t seconds = cycles / frequency - (cycles % frequency < 0);

    set_text(fragment, "id", clock->name);
    set_text(fragment, "name", clock->name);
    set_text(fragment, "uid", clock->uuid);
    set_text(fragment, "description", clock->description);
    set_text(fragment, "origin", "unix-epoch");
    set_count(fragment, "frequency", frequency);
    set(offset, "seconds", json_object_new_int64(clock->offset_seconds + seconds));
    set_count(offset, "cycles", cycles - seconds * frequency);
    put(out, fragment);
}

static void put_stream(struct buffer *out, const struct schema *schema,
                       const struct stream_declaration *stream)
{
    json_object *fragment = new_typed("data-stream-class");

    set_count(fragment, "id", stream->id);
    set_text(fragment, "default-clock-class-id", schema->clocks.items[0].name);
    set_root(fragment, "packet-context-field-class", schema, ROOT_PACKET_CONTEXT,
             stream->packet_context);
    set_root(fragment, "event-record-header-field-class", schema, ROOT_EVENT_HEADER,
             stream->event_header);
    set_root(fragment, "event-record-common-context-field-class", schema, ROOT_STREAM_CONTEXT,
             stream->event_context);
    put(out, fragment);
}

static void put_event(struct buffer *out, const struct schema *schema,
                      const struct event_declaration *event)
{
    json_object *fragment = new_typed("event-record-class");

    set_text(fragment, "name", event->name);
    set_count(fragment, "id", event->id);
    set_count(fragment, "data-stream-class-id", event->stream_id);

    json_object *attributes = add_object(add_object(fragment, "attributes"), LTTNG_NAMESPACE);
    if ((size_t)event->level < COUNT_OF(ctf_2_levels))
        set_text(attributes, "log-level", ctf_2_levels[event->level]);
    set_text(attributes, "emf-uri", event->model_uri);
    set_root(fragment, "specific-context-field-class", schema, ROOT_EVENT_CONTEXT, event->context);
    set_root(fragment, "payload-field-class", schema, ROOT_PAYLOAD, event->payload);
    put(out, fragment);
}

struct error *ctf_2_write(struct buffer *out, const char *preamble, bool with_preamble,
                          const char *declarations)
{
    __attribute__((cleanup(schema_free))) struct schema schema = {0};
    __attribute__((cleanup(metadata_parser_free))) struct metadata_parser parser = {.schema =
                                                                                        &schema};

    TRY(metadata_parse(&parser, preamble, strlen(preamble)));
    TRY(metadata_parse(&parser, declarations, strlen(declarations)));
    if (with_preamble) {
        put_preamble(out, &schema);
        put_trace(out, &schema);
        put_clock(out, schema.clocks.items);
    }
    VECTOR_FOR_EACH(stream, &schema.streams)
        put_stream(out, &schema, stream);
    VECTOR_FOR_EACH(event, &schema.events)
        put_event(out, &schema, event);
    return NULL;
}
