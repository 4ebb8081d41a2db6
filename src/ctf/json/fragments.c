/* The dialect of CTF 2: JSON objects, called fragments, each after a record separator. */
#include "base/hash.h"
#include "ctf/dialect.h"
#include "ctf/json/names.h"
#include "ctf/json/properties.h"

#include <inttypes.h>

#define IDENTITY "type namespace name uid "

enum {
    /* A structure takes three levels of JSON, and attributes may add some. */
    MOST_JSON_DEPTH = 3 * MOST_NESTING + 32,
    UUID_SIZE = 16,
};

struct fragment_reader {
    struct json_reading reading;
    unsigned line; /* on which the text that is left starts */
    bool has_preamble;
};

static const struct type *read_root(struct json_reading *reading, json_object *fragment,
                                    const char *name)
{
    json_object *class;

    if (!json_object_object_get_ex(fragment, name, &class))
        return NULL;

    const size_t mark = json_enter(reading, name);
    const struct type *type = json_read_type(reading, class);
    if (type->kind != TYPE_STRUCT)
        json_fail(reading, "this must be a structure");
    json_leave(reading, mark);
    return type;
}

static void add_preamble(struct json_reading *reading, json_object *fragment)
{
    const uint64_t version = json_count_property(reading, fragment, "version", MUST_BE_PRESENT, 2);
    json_object *uuid = json_property(reading, fragment, "uuid", json_type_array, MAY_BE_ABSENT);
    struct buffer text = {0};

    if (version != 2)
        json_fail(reading, "this is CTF %" PRIu64 ", and Sillage reads CTF 1.8 and 2", version);
    if (!uuid)
        return;
    if (json_object_array_length(uuid) != UUID_SIZE)
        json_fail(reading, "`uuid` must be 16 bytes");
    for (int at = 0; at < UUID_SIZE; at++)
        buffer_printf(&text, at >= 4 && at <= 10 && at % 2 == 0 ? "-%02x" : "%02x",
                      (uint8_t)json_object_get_int(json_object_array_get_idx(uuid, at)));
    reading->schema->uuid = pool_adopt(&reading->schema->pool, buffer_take(&text));
}

static void add_alias(struct json_reading *reading, json_object *fragment)
{
    const char *name = json_text_property(reading, fragment, "name", MUST_BE_PRESENT);
    const uint64_t key = hash_bytes(name, strlen(name));
    const size_t mark = json_enter(reading, name);

    if (map_get(&reading->aliases, key))
        json_fail(reading, "an earlier alias has this name");
    map_set_pointer(
        &reading->aliases, key,
        (void *)json_read_type(reading, json_object_object_get(fragment, "field-class")));
    json_leave(reading, mark);
}

/* Each field says its own byte order. That of the trace only tells that the trace is declared. */
static void declare_trace(struct schema *schema)
{
    schema->byte_order = ORDER_LITTLE;
}

static void add_environment(struct json_reading *reading, json_object *environment)
{
    struct schema *schema = reading->schema;

    json_object_object_foreach(environment, name, value) {
        struct env_entry entry = {.name = pool_adopt(&schema->pool, copy_string(name))};

        if (json_object_is_type(value, json_type_int))
            entry.integer = json_bits_of(value);
        else
            entry.text = json_text_property(reading, environment, name, MUST_BE_PRESENT);
        *VECTOR_ADD(&schema->env) = entry;
    }
}

static void add_trace(struct json_reading *reading, json_object *fragment)
{
    struct schema *schema = reading->schema;
    json_object *environment =
        json_property(reading, fragment, "environment", json_type_object, MAY_BE_ABSENT);

    if (schema->byte_order != ORDER_OF_TRACE)
        json_fail(reading, "there may be one trace class, before the data stream classes");
    if (environment)
        add_environment(reading, environment);

    const struct type *header = read_root(reading, fragment, "packet-header-field-class");
    if (reading->error)
        return;
    schema->packet_header = header;
    declare_trace(schema);
}

static void add_clock(struct json_reading *reading, json_object *fragment)
{
    json_object *offset =
        json_property(reading, fragment, "offset-from-origin", json_type_object, MAY_BE_ABSENT);
    struct clock clock = {
        .name = json_text_property(reading, fragment, "id", MUST_BE_PRESENT),
        .frequency = json_count_property(reading, fragment, "frequency", MUST_BE_PRESENT, 1),
    };

    if (offset && json_check_object(reading, offset, "seconds cycles")) {
        clock.offset_seconds = json_object_get_int64(
            json_property(reading, offset, "seconds", json_type_int, MAY_BE_ABSENT));
        clock.offset_cycles = json_count_property(reading, offset, "cycles", MAY_BE_ABSENT, 0);
    }
    if ((int64_t)clock.frequency <= 0)
        json_fail(reading, "a clock's frequency must be above zero");
    if (!reading->error)
        *VECTOR_ADD(&reading->schema->clocks) = clock;
}

static void add_stream(struct json_reading *reading, json_object *fragment)
{
    struct stream_declaration stream = {
        .id = json_count_property(reading, fragment, "id", MAY_BE_ABSENT, 0),
        .clock = json_text_property(reading, fragment, "default-clock-class-id", MAY_BE_ABSENT),
    };

    stream.packet_context = read_root(reading, fragment, "packet-context-field-class");
    stream.event_header = read_root(reading, fragment, "event-record-header-field-class");
    stream.event_context = read_root(reading, fragment, "event-record-common-context-field-class");
    if (reading->error)
        return;
    declare_trace(reading->schema);
    *VECTOR_ADD(&reading->schema->streams) = stream;
}

/* babeltrace2 writes the same attributes under its own name. */
static const char *event_attribute(json_object *fragment, const char *name)
{
    json_object *value = json_attribute(fragment, LTTNG_NAMESPACE, name)
                             ?: json_attribute(fragment, "babeltrace.org,2020", name);

    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static void add_event(struct json_reading *reading, json_object *fragment)
{
    struct schema *schema = reading->schema;
    const char *level = event_attribute(fragment, "log-level");
    struct event_declaration event = {
        .name = json_text_property(reading, fragment, "name", MAY_BE_ABSENT),
        .model_uri = pool_adopt(&schema->pool, copy_string(event_attribute(fragment, "emf-uri"))),
        .id = json_count_property(reading, fragment, "id", MAY_BE_ABSENT, 0),
        .stream_id =
            json_count_property(reading, fragment, "data-stream-class-id", MAY_BE_ABSENT, 0),
        .has_stream_id = true,
        .level = -1,
    };

    if (!event.name)
        event.name = pool_adopt(&schema->pool, format_string("event %" PRIu64, event.id));
    for (size_t i = 0; level && i < COUNT_OF(ctf_2_levels); i++)
        event.level = strcmp(ctf_2_levels[i], level) == 0 ? (int)i : event.level;

    const size_t mark = json_enter(reading, event.name);
    if (!schema->streams.count)
        json_fail(reading, "no data stream class comes before it");
    event.context = read_root(reading, fragment, "specific-context-field-class");
    event.payload = read_root(reading, fragment, "payload-field-class");
    json_leave(reading, mark);
    if (!reading->error)
        *VECTOR_ADD(&schema->events) = event;
}

static const struct {
    const char *name, *properties;
    void (*add)(struct json_reading *reading, json_object *fragment);
} fragment_kinds[] = {
    {"event-record-class",
     IDENTITY "id data-stream-class-id specific-context-field-class payload-field-class",
     add_event},
    {"preamble", "type version uuid", add_preamble},
    {"field-class-alias", "type name field-class", add_alias},
    {"trace-class", IDENTITY "environment packet-header-field-class", add_trace},
    {"clock-class",
     IDENTITY "id frequency description origin offset-from-origin precision accuracy", add_clock},
    {"data-stream-class",
     IDENTITY "id default-clock-class-id packet-context-field-class "
              "event-record-header-field-class event-record-common-context-field-class",
     add_stream},
};

static void add_fragment(struct fragment_reader *reader, json_object *fragment)
{
    struct json_reading *reading = &reader->reading;
    const char *name = json_text_property(reading, fragment, "type", MUST_BE_PRESENT);

    if (reader->has_preamble == (strcmp(name, "preamble") == 0))
        json_fail(reading, "the first fragment, and no other, must be the preamble");
    reader->has_preamble = true;
    for (size_t i = 0; i < COUNT_OF(fragment_kinds); i++) {
        if (strcmp(fragment_kinds[i].name, name) != 0)
            continue;

        const size_t mark = json_enter(reading, name);
        if (json_check_object(reading, fragment, fragment_kinds[i].properties))
            fragment_kinds[i].add(reading, fragment);
        json_leave(reading, mark);
        return;
    }
    json_fail(reading, "CTF 2 has no fragment `%s`", name);
}

static unsigned count_lines(const char *text, size_t size)
{
    unsigned lines = 0;

    while (size--)
        lines += text[size] == '\n';
    return lines;
}

/* Gives how much of the text it took, which is nothing if the fragment is not whole yet. */
static struct error *parse_fragment(struct fragment_reader *reader, const char *text, size_t size,
                                    size_t *taken)
{
    json_tokener *tokener = json_tokener_new_ex(MOST_JSON_DEPTH);
    const char *next = memchr(text, CTF_2_RECORD_SEPARATOR, size);

    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);

    json_object *fragment =
        json_tokener_parse_ex(tokener, text, next ? (size_t)(next - text) : size);
    const enum json_tokener_error status = json_tokener_get_error(tokener);
    const size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    *taken = status == json_tokener_success ? end : 0;
    if (status == json_tokener_success)
        add_fragment(reader, fragment);
    json_object_put(fragment);
    if (status == json_tokener_success || (status == json_tokener_continue && !next))
        return error_prefix(TAKE(reader->reading.error), "the fragment at line %u", reader->line);
    return error_new("line %u: this is not JSON: %s", reader->line + count_lines(text, end),
                     status == json_tokener_continue ? "the fragment is not closed"
                                                     : json_tokener_error_desc(status));
}

static struct error *parse(struct metadata_parser *parser, size_t *taken)
{
    struct fragment_reader *reader = parser->state;

    if (!reader) {
        parser->state = reader = NEW(struct fragment_reader);
        *reader = (struct fragment_reader){.reading.schema = parser->schema, .line = 1};
    }
    for (size_t size = 1; size;) {
        const char *text = parser->text.data + *taken;
        const size_t blank = strspn(text, "\x1e \t\r\n");

        reader->line += count_lines(text, blank);
        if ((*taken += blank) == parser->text.size)
            return NULL;
        TRY(parse_fragment(reader, text + blank, parser->text.size - *taken, &size));
        reader->line += count_lines(text + blank, size);
        *taken += size;
    }
    parser->is_cut_off = true;
    return NULL;
}

static void free_state(void *state)
{
    struct fragment_reader *reader = state;

    map_free(&reader->reading.aliases);
    buffer_free(&reader->reading.where);
    free(reader);
}

const struct ctf_dialect json_dialect = {parse, free_state};
