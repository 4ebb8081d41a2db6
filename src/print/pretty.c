#include "print/pretty.h"

#include "print/append.h"
#include "text/escape.h"

#include <time.h>

#define EVENT_COLOUR "\033[1;35m"
#define NAME_COLOUR "\033[36m"
#define TIME_COLOUR "\033[33m"
#define NO_COLOUR "\033[0m"

enum {
    BILLION = 1000000000,
    /* Fixed text is copied in blocks of this size, so as much may be read and written past it. */
    BLOCK = 32,
    TIME_ROOM = 128,
};

/* Fixed text, then a value. The last piece of a line has no field. */
struct piece {
    char *text;
    size_t length;
    const struct field *field;
    uint32_t decimal_slot; /* the field's, if it is a plain decimal integer; else 0 */
    bool is_signed;
};

struct line {
    VECTOR(struct piece) pieces;
    size_t room; /* for the time, the fixed text and the decimal integers */
};

struct pretty {
    struct pretty_style style;
    VECTOR(struct line) lines; /* by class; empty until the class's first event */
    bool has_last_time;
    int64_t last_time;
    /* What comes before the nanoseconds stays the same for a second. */
    int64_t second;
    char second_text[2 * BLOCK];
    size_t second_length;
};

static inline char *write_blocks(char *to, const char *text, size_t length)
{
    memcpy(to, text, BLOCK);
    for (size_t at = BLOCK; at < length; at += BLOCK)
        memcpy(to + at, text + at, BLOCK);
    return to + length;
}

static void append_name(const struct pretty *pretty, struct buffer *out, const char *colour,
                        const char *name)
{
    if (pretty->style.colour)
        append_string(out, colour);
    if (pretty->style.for_terminal)
        escape_for_terminal(out, name, strlen(name));
    else
        append_string(out, name);
    if (pretty->style.colour)
        append_string(out, NO_COLOUR);
}

static void append_quoted(const struct pretty *pretty, struct buffer *out, const char *text,
                          size_t length)
{
    static const char escapes[256] = {
        [1 ... 6] = 'x', ['\a'] = 'a',  ['\b'] = 'b',      ['\t'] = 't',  ['\n'] = 'n',
        ['\v'] = 'v',    ['\f'] = 'f',  ['\r'] = 'r',      [27] = 'e',    [14 ... 26] = 'x',
        [127] = 'x',     ['\\'] = '\\', [28 ... 31] = 'x', ['\''] = '\'', ['"'] = '"',
        ['?'] = '?',     [0xc2] = 'c',
    };
    const unsigned char *bytes = (const unsigned char *)text;
    char *to = make_room(out, 4 * length + 2);

    *to++ = '"';
    for (size_t i = 0; i < length; i++) {
        char escape = escapes[bytes[i]];

        if (escape == 'c') {
            bool is_control = i + 1 < length && (bytes[i + 1] & 0xe0) == 0x80;

            escape = is_control && pretty->style.for_terminal ? 'x' : 0;
            i += escape != 0;
        }
        if (!escape) {
            *to++ = text[i];
            continue;
        }
        *to++ = '\\';
        *to++ = escape;
        if (escape == 'x') {
            *to++ = "0123456789abcdef"[bytes[i] >> 4];
            *to++ = "0123456789abcdef"[bytes[i] & 15];
        }
    }
    *to++ = '"';
    out->size = to - out->data;
}

static inline void append_integer(struct buffer *out, const struct field *field, uint64_t integer)
{
    if (field->base == 10) {
        append_decimal(out, integer, field->is_signed);
        return;
    }

    /* A negative number fills the digits that its field's bits reach into, and no more. */
    unsigned digit_bits = __builtin_ctz(field->base);
    if (field->is_signed) {
        unsigned bits = (field->bits + digit_bits - 1) / digit_bits * digit_bits;

        integer &= bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    }
    append_bytes(out, field->base == 16 ? "0x" : "0b", 2);
    out->size -= field->base == 8;
    append_radix(out, integer, digit_bits, field->base == 2 ? field->bits : 1);
}

static void append_enumeration(const struct pretty *pretty, struct buffer *out,
                               const struct field *field, uint64_t integer)
{
    const char *separator = "( ";

    for (const struct label *label = field->labels; label < field->labels + field->label_count;
         label++) {
        if (label_covers(field, label, integer)) {
            append_bytes(out, separator, 2);
            append_quoted(pretty, out, label->name, strlen(label->name));
            separator = ", ";
        }
    }
    if (*separator == '(')
        append_string(out, "( <unknown>");
    append_string(out, " : container = ");
    append_integer(out, field, integer);
    append_string(out, " )");
}

static void append_member_name(const struct pretty *pretty, struct buffer *out, bool is_first,
                               const struct field *member)
{
    append_string(out, is_first ? " " : ", ");
    append_name(pretty, out, NAME_COLOUR, member->name);
    append_string(out, " = ");
}

static void append_value(const struct pretty *pretty, struct buffer *out, const struct field *field,
                         const struct value *value)
{
    const struct field *member = field->members;
    struct value scratch;

    switch (field->kind) {
    case FIELD_INTEGER:
        if (field->labels)
            append_enumeration(pretty, out, field, value->integer);
        else
            append_integer(out, field, value->integer);
        break;
    case FIELD_REAL:
        append_rounded_real(out, value->real);
        break;
    case FIELD_TEXT:
        append_quoted(pretty, out, value->text, value->length);
        break;
    case FIELD_ARRAY:
        append_string(out, "[");
        for (uint64_t i = 0; i < value->length; i++) {
            append_string(out, i ? ", [" : " [");
            append_decimal(out, i, false);
            append_string(out, "] = ");
            append_value(pretty, out, member, element_value(field, value, i, &scratch));
        }
        append_string(out, " ]");
        break;
    case FIELD_STRUCT:
        append_string(out, "{");
        for (size_t i = 0, shown = 0; i < field->member_count; i++, member++) {
            if (member->is_internal)
                continue;
            append_member_name(pretty, out, !shown++, member);
            append_value(pretty, out, member, member_value(field, value, member));
        }
        append_string(out, " }");
        break;
    case FIELD_VARIANT:
        member += value->integer;
        append_string(out, "{ ");
        append_value(pretty, out, member, member_value(field, value, member));
        append_string(out, " }");
        break;
    }
}

static void append_origin(const struct pretty *pretty, struct buffer *out,
                          const struct trace *trace)
{
    const struct env_entry *host = trace_env(trace, "hostname");
    const struct env_entry *program = trace_env(trace, "procname");
    const struct env_entry *process = trace_env(trace, "vpid");
    const char *separator = "";

    if (host && host->text) {
        append_name(pretty, out, "", host->text);
        separator = ":";
    }
    if (program && program->text) {
        append_string(out, separator);
        append_name(pretty, out, "", program->text);
        separator = ":";
    }
    if (process && !process->text) {
        buffer_printf(out, "%s(%lld)", separator, (long long)process->integer);
        separator = ":";
    }
    if (*separator)
        append_string(out, " ");
}

static void end_piece(struct line *line, struct buffer *text, const struct field *field)
{
    size_t length = text->size;

    memset(make_room(text, BLOCK), 0, BLOCK);
    bool is_decimal = field && field->kind == FIELD_INTEGER && !field->labels && field->base == 10;
    *VECTOR_ADD(&line->pieces) =
        (struct piece){buffer_take(text), length, field, is_decimal ? field->slot : 0,
                       is_decimal && field->is_signed};
    line->room += length + BLOCK + NUMBER_ROOM;
}

static void plan_line(const struct pretty *pretty, struct line *line,
                      const struct event_class *class)
{
    struct buffer text = {0};
    const char *opener = "{";

    line->room = TIME_ROOM;
    append_origin(pretty, &text, class->trace);
    append_name(pretty, &text, EVENT_COLOUR, class->name);
    append_string(&text, ": ");
    for (int i = 0; i < SCOPE_COUNT; i++) {
        const struct field *scope = class->scopes[i];
        size_t shown = 0;

        if (!scope || scope->is_internal)
            continue;
        append_string(&text, opener);
        opener = ", {";
        for (size_t j = 0; j < scope->member_count; j++) {
            if (scope->members[j].is_internal)
                continue;
            append_member_name(pretty, &text, !shown++, &scope->members[j]);
            end_piece(line, &text, &scope->members[j]);
        }
        append_string(&text, " }");
    }
    append_string(&text, "\n");
    end_piece(line, &text, NULL);
}

static void name_second(struct pretty *pretty, int64_t second, bool is_negative)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct pretty_style *style = &pretty->style;

    append_string(&text, style->colour ? "[" TIME_COLOUR : "[");
    if (style->clock_seconds || is_negative) {
        buffer_printf(&text, "%s%lld.", is_negative ? "-" : "", llabs(second));
    } else {
        struct tm parts;

        (style->clock_gmt ? gmtime_r : localtime_r)(&(time_t){second}, &parts);
        text.size += strftime(make_room(&text, BLOCK), BLOCK,
                              style->clock_date ? "%Y-%m-%d %H:%M:%S." : "%H:%M:%S.", &parts);
    }
    memcpy(pretty->second_text, text.data, text.size);
    pretty->second_length = text.size;
    pretty->second = is_negative ? -1 : second;
}

static inline char *write_string(char *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

static inline char *write_time(struct pretty *pretty, char *to, int64_t time)
{
    bool has_last_time = pretty->has_last_time, went_back = time < pretty->last_time;
    uint64_t delta = (uint64_t)time - pretty->last_time;

    pretty->has_last_time = true;
    pretty->last_time = time;
    if (time / BILLION != pretty->second || time < 0)
        name_second(pretty, time / BILLION, time < 0);
    to = write_blocks(to, pretty->second_text, pretty->second_length);
    to = write_billionths(to, llabs(time % BILLION));
    if (pretty->style.colour)
        to = write_string(to, NO_COLOUR);
    if (pretty->style.no_delta)
        return write_string(to, "] ");
    if (!has_last_time)
        return write_string(to, "] (+?.?\?\?\?\?\?\?\?\?) ");
    if (!went_back && delta < BILLION) {
        to = write_string(to, "] (+0.");
    } else {
        delta = went_back ? -delta : delta;
        to = write_decimal(write_string(to, went_back ? "] (-" : "] (+"), delta / BILLION, false);
        to = write_string(to, ".");
        delta %= BILLION;
    }
    return write_string(write_billionths(to, delta), ") ");
}

void pretty_event(struct pretty *pretty, struct buffer *out, const struct event *event)
{
    while (pretty->lines.count <= event->class->index)
        (void)VECTOR_ADD(&pretty->lines);

    struct line *line = &pretty->lines.items[event->class->index];
    if (!line->pieces.count)
        plan_line(pretty, line, event->class);

    const struct value *values = event->values;
    char *to = make_room(out, line->room);
    if (event->class->has_time)
        to = write_time(pretty, to, event->time);
    for (const struct piece *next = line->pieces.items;; next++) {
        /* Reading all that a piece needs before its first store lets the loads run ahead. */
        const struct piece piece = *next;
        uint64_t integer = values[piece.decimal_slot].integer;

        to = write_blocks(to, piece.text, piece.length);
        if (piece.decimal_slot) {
            to = write_decimal(to, integer, piece.is_signed);
            continue;
        }
        out->size = to - out->data;
        if (!piece.field)
            return;
        append_value(pretty, out, piece.field, &values[piece.field->slot]);
        to = make_room(out, line->room);
    }
}

struct pretty *pretty_new(const struct pretty_style *style)
{
    struct pretty *pretty = NEW(struct pretty);

    pretty->style = *style;
    pretty->second = -1;
    return pretty;
}

void pretty_free(struct pretty *pretty)
{
    if (!pretty)
        return;
    VECTOR_FOR_EACH(line, &pretty->lines) {
        VECTOR_FOR_EACH(piece, &line->pieces)
            free(piece->text);
        VECTOR_FREE(&line->pieces);
    }
    VECTOR_FREE(&pretty->lines);
    free(pretty);
}
