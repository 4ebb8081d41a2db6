#include "views/clickhouse/row.h"

#include "base/hash.h"
#include "views/text/append.h"
#include "views/text/json.h"

#include <endian.h>
#include <inttypes.h>

#define NANOSECONDS_A_DAY (86400 * INT64_C(1000000000))

enum {
    LAST_DATE = 49673, /* in 2105, the last year that every version's Date can hold */
};

void origin_describe(struct origin *origin, const struct event_place *place,
                     const struct opened_trace *trace)
{
    const char *session = trace_env_text(trace, "trace_name");
    /* Firmware gives every run one UUID, so only its place tells such a trace from another. */
    bool is_named = place->uuid && session;
    AUTO_FREE char *folder = is_named ? NULL : realpath(trace->path, NULL);

    origin->host = trace_env_text(trace, "hostname") ?: "";
    origin->session = session ?: basename(trace->path);

    AUTO_FREE char *identity =
        format_string("%s\n%s\n%s\n%s\n%" PRId64, origin->host, session ?: "",
                      is_named ? place->uuid : folder ?: trace->path, basename(place->path), place->begin);
    origin->id = hash_bytes(identity, strlen(identity));
}

uint16_t row_date(const struct ctf_event *event)
{
    int64_t days = event->time / NANOSECONDS_A_DAY;

    return days < 0 ? 0 : days > LAST_DATE ? LAST_DATE : days;
}

static void find_shape(struct row_shape *shape, const struct event_class *class)
{
    const struct env_entry *process = trace_env(class->trace, "vpid");

    *shape = (struct row_shape){
        .is_known = true,
        .process = event_class_pid(class),
        .thread = event_class_tid(class),
        .program = field_if(event_class_context(class, "procname"), FIELD_TEXT),
        .trace_process = process ? process->integer : 0,
        .trace_program = trace_env_text(class->trace, "procname") ?: "",
    };
}

static inline void put_number(struct buffer *out, uint64_t number, size_t size)
{
    append_bytes(out, &(uint64_t){htole64(number)}, size);
}

/* A length is written seven bits to a byte, the lowest first. */
static size_t write_length(char *to, size_t length)
{
    size_t size = 0;

    for (; length >= 0x80; length >>= 7)
        to[size++] = (char)(length | 0x80);
    to[size] = (char)length;
    return size + 1;
}

static void put_text(struct buffer *out, const char *text, size_t length)
{
    out->size += write_length(make_room(out, 10), length);
    append_bytes(out, text, length);
}

static void put_string(struct buffer *out, const char *text)
{
    put_text(out, text, strlen(text));
}

static void put_json(struct buffer *out, const struct ctf_event *event,
                     void (*append)(struct buffer *out, const struct ctf_event *event))
{
    size_t start = out->size;
    char prefix[10];

    append(out, event);

    size_t length = out->size - start, prefix_size = write_length(prefix, length);
    make_room(out, prefix_size);
    memmove(out->data + start + prefix_size, out->data + start, length);
    memcpy(out->data + start, prefix, prefix_size);
    out->size += prefix_size;
}

void row_append(struct buffer *out, struct row_shape *shape, const struct ctf_event *event,
                const struct origin *origin, uint64_t position)
{
    if (!shape->is_known)
        find_shape(shape, event->class);
    put_number(out, row_date(event), 2);
    put_number(out, event->time, 8);
    put_string(out, origin->host);
    put_string(out, origin->session);
    put_string(out, event->class->name);
    put_number(out,
               shape->process ? event_value(event, shape->process)->integer : shape->trace_process,
               4);
    put_number(out, shape->thread ? event_value(event, shape->thread)->integer : 0, 4);
    if (shape->program)
        put_text(out, event_value(event, shape->program)->text,
                 event_value(event, shape->program)->length);
    else
        put_string(out, shape->trace_program);
    put_json(out, event, json_append_payload);
    put_json(out, event, json_append_context);
    put_number(out, origin->id, 8);
    put_number(out, position, 8);
}
