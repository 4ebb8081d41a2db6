#include "views/text/pretty.h"

#include "analysis/symbols/modules.h"
#include "views/text/append.h"
#include "views/text/pretty_value.h"

#include <time.h>

enum {
    BILLION = 1000000000,
    /* Fixed text is copied in blocks of this size, so as much may be read and written past it. */
    BLOCK = 32,
    TIME_ROOM = 128,
};

/* What a batch holds for a piece's field: a word, and after some kinds as many bytes as it says. */
enum text_staging {
    STAGE_DECIMAL,
    STAGE_NUMBER,
    STAGE_NOTHING, /* the line's last piece has no field */
    STAGE_TEXT,
    STAGE_STACK,
    STAGE_PRINTED, /* a compound or an enumeration, which is simpler to print than to copy */
};

/* Fixed text, then a value. */
struct line_piece {
    char *text;
    size_t length;
    enum text_staging staging;
    uint32_t slot;
    bool is_signed;
    const struct field *field;
};

/* Immutable once it is planned. */
struct line {
    VECTOR(struct line_piece) pieces;
    bool has_time;
    size_t room; /* for the time, the fixed text and the decimal integers */
};

/* What a batch holds for an event, before its pieces. */
struct line_head {
    const struct line *line;
    int64_t time;
    const char *function;
};

struct pretty {
    struct pretty_style style;
    VECTOR(struct line *) lines; /* by class; NULL until the class's first event */
    bool has_last_time;
    int64_t last_time;
    struct modules of_stacks;
};

struct print_clock {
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

static void append_origin(const struct pretty_style *style, struct buffer *out,
                          const struct opened_trace *trace)
{
    const char *host = trace_env_text(trace, "hostname");
    const char *program = trace_env_text(trace, "procname");
    const struct env_entry *process = trace_env(trace, "vpid");
    const char *separator = "";

    if (host) {
        pretty_append_name(style, out, "", host);
        separator = ":";
    }
    if (program) {
        append_string(out, separator);
        pretty_append_name(style, out, "", program);
        separator = ":";
    }
    if (process && !process->text) {
        buffer_printf(out, "%s(%lld)", separator, (long long)process->integer);
        separator = ":";
    }
    if (*separator)
        append_string(out, " ");
}

static enum text_staging choose_staging(const struct field *field)
{
    if (!field)
        return STAGE_NOTHING;
    if (field->kind == FIELD_INTEGER && !field->labels)
        return field->base == 10 ? STAGE_DECIMAL : STAGE_NUMBER;
    if (field->kind == FIELD_REAL)
        return STAGE_NUMBER;
    return field->kind == FIELD_TEXT ? STAGE_TEXT : STAGE_PRINTED;
}

static bool is_stack(const struct field *field)
{
    return field->kind == FIELD_INTEGER && (strcmp(field->name, STACK_FIELD) == 0 ||
                                            strcmp(field->name, ACQUIRING_STACK_FIELD) == 0);
}

static void end_piece(struct line *line, struct buffer *text, const struct field *field)
{
    size_t length = text->size;

    memset(make_room(text, BLOCK), 0, BLOCK);
    *VECTOR_ADD(&line->pieces) = (struct line_piece){.text = buffer_take(text),
                                                     .length = length,
                                                     .staging = choose_staging(field),
                                                     .slot = field ? field->slot : 0,
                                                     .is_signed = field && field->is_signed,
                                                     .field = field};
    line->room += length + BLOCK + NUMBER_ROOM;
}

static struct line *plan_line(const struct pretty_style *style, const struct event_class *class)
{
    struct line *line = NEW(struct line);
    struct buffer text = {0};
    const char *opener = "{";

    line->has_time = class->has_time;
    line->room = TIME_ROOM;
    append_origin(style, &text, class->trace);
    pretty_append_name(style, &text, EVENT_COLOUR, class->name);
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
            pretty_append_member_name(style, &text, !shown++, &scope->members[j]);
            end_piece(line, &text, &scope->members[j]);
            if (is_stack(&scope->members[j]))
                line->pieces.items[line->pieces.count - 1].staging = STAGE_STACK;
        }
        append_string(&text, " }");
    }
    append_string(&text, "\n");
    end_piece(line, &text, NULL);
    return line;
}

static void append_stack(struct pretty *pretty, struct buffer *out, const struct ctf_event *event,
                         const struct field *field)
{
    const struct value *value = event_value(event, field);
    const struct named_stack *stack =
        stack_named_in(&pretty->of_stacks, event->class->trace, value->integer);
    AUTO_FREE char *text = stack                         ? stack_text(stack, STACK_SEPARATOR)
                           : value->integer == STACK_CUT ? copy_string("...")
                                                         : NULL;

    if (text)
        pretty_append_quoted(&pretty->style, out, text, strlen(text));
    else
        pretty_append_value(&pretty->style, out, field, value);
}

static void stage_bytes(struct pretty *pretty, struct buffer *staged,
                        const struct line_piece *piece, const struct ctf_event *event)
{
    const struct value *value = &event->values[piece->slot];
    size_t start = staged->size;

    if (piece->staging == STAGE_TEXT)
        append_bytes(staged, value->text, value->length);
    else if (piece->staging == STAGE_STACK)
        append_stack(pretty, staged, event, piece->field);
    else
        pretty_append_value(&pretty->style, staged, piece->field, value);
    memcpy(staged->data + start - sizeof(uint64_t), &(uint64_t){staged->size - start},
           sizeof(uint64_t));
}

void pretty_stage(struct pretty *pretty, struct pretty_batch *batch, const struct ctf_event *event,
                  const char *function)
{
    const struct value *values = event->values;
    struct buffer *staged = &batch->staged;

    while (pretty->lines.count <= event->class->index)
        (void)VECTOR_ADD(&pretty->lines);

    struct line **known = &pretty->lines.items[event->class->index];
    const struct line *line = *known ?: (*known = plan_line(&pretty->style, event->class));
    if (!staged->size) {
        batch->has_last_time = pretty->has_last_time;
        batch->last_time = pretty->last_time;
    }
    if (line->has_time) {
        pretty->has_last_time = true;
        pretty->last_time = event->time;
    }
    batch->fixed_size += line->room;

    char *to = mempcpy(make_room(staged, line->room),
                       &(struct line_head){line, event->time, function}, sizeof(struct line_head));
    for (const struct line_piece *piece = line->pieces.items; piece->staging != STAGE_NOTHING;
         piece++) {
        to = mempcpy(to, &values[piece->slot].integer, sizeof(uint64_t));
        if (piece->staging > STAGE_NOTHING) {
            staged->size = to - staged->data;
            stage_bytes(pretty, staged, piece, event);
            to = make_room(staged, line->room);
        }
    }
    staged->size = to - staged->data;
}

static void name_second(const struct pretty_style *style, struct print_clock *timeline,
                        int64_t second, bool is_negative)
{
    AUTO_BUFFER struct buffer text = {0};

    append_string(&text, style->colour ? "[" TIME_COLOUR : "[");
    if (style->clock_seconds || is_negative) {
        buffer_printf(&text, "%s%lld.", is_negative ? "-" : "", llabs(second));
    } else {
        struct tm parts;

        (style->clock_gmt ? gmtime_r : localtime_r)(&(time_t){second}, &parts);
        text.size += strftime(make_room(&text, BLOCK), BLOCK,
                              style->clock_date ? "%Y-%m-%d %H:%M:%S." : "%H:%M:%S.", &parts);
    }
    memcpy(timeline->second_text, text.data, text.size);
    timeline->second_length = text.size;
    timeline->second = is_negative ? -1 : second;
}

static inline char *write_string(char *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

static inline char *write_time(const struct pretty_style *style, struct print_clock *timeline,
                               char *to, int64_t time)
{
    bool has_last_time = timeline->has_last_time, went_back = time < timeline->last_time;
    uint64_t delta = (uint64_t)time - timeline->last_time;

    timeline->has_last_time = true;
    timeline->last_time = time;
    if (time / BILLION != timeline->second || time < 0)
        name_second(style, timeline, time / BILLION, time < 0);
    to = write_blocks(to, timeline->second_text, timeline->second_length);
    to = write_billionths(to, llabs(time % BILLION));
    if (style->colour)
        to = write_string(to, NO_COLOUR);
    if (style->no_delta)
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

/* Gives the end of the line's part of the batch. */
static inline const char *render_line(const struct pretty_style *style,
                                      struct print_clock *timeline, const char *from,
                                      struct buffer *out)
{
    struct line_head head;

    memcpy(&head, from, sizeof head);
    from += sizeof head;

    char *to = make_room(out, head.line->room);
    if (head.line->has_time)
        to = write_time(style, timeline, to, head.time);
    for (const struct line_piece *piece = head.line->pieces.items;; piece++) {
        uint64_t word;

        to = write_blocks(to, piece->text, piece->length);
        if (piece->staging == STAGE_NOTHING)
            break;
        memcpy(&word, from, sizeof word);
        from += sizeof word;
        if (piece->staging == STAGE_DECIMAL) {
            to = write_decimal(to, word, piece->is_signed);
            continue;
        }
        out->size = to - out->data;
        if (piece->staging == STAGE_NUMBER)
            pretty_append_value(style, out, piece->field, &(struct value){.integer = word});
        else if (piece->staging == STAGE_TEXT)
            pretty_append_quoted(style, out, from, word);
        else
            append_bytes(out, from, word);
        from += piece->staging == STAGE_NUMBER ? 0 : word;
        to = make_room(out, head.line->room);
    }
    out->size = to - out->data;
    if (head.function) {
        out->size--;
        append_string(out, " <");
        pretty_append_name(style, out, EVENT_COLOUR, head.function);
        append_string(out, ">\n");
    }
    return from;
}

void pretty_render(const struct pretty *pretty, struct pretty_batch *batch, struct buffer *out)
{
    /* Copies, so that this thread shares no cache line with the one that is staging. */
    const struct pretty_style style = pretty->style;
    const struct buffer staged = batch->staged;
    struct buffer text = *out;
    struct print_clock timeline = {
        .has_last_time = batch->has_last_time, .last_time = batch->last_time, .second = -1};

    for (size_t at = 0; at < staged.size;)
        at = render_line(&style, &timeline, staged.data + at, &text) - staged.data;
    *out = text;
    batch->staged.size = batch->fixed_size = 0;
}

struct pretty *pretty_new(const struct pretty_style *style)
{
    struct pretty *pretty = NEW(struct pretty);

    pretty->style = *style;
    return pretty;
}

void pretty_free(struct pretty *pretty)
{
    if (!pretty)
        return;
    VECTOR_FOR_EACH(line, &pretty->lines) {
        if (!*line)
            continue;
        VECTOR_FOR_EACH(piece, &(*line)->pieces)
            free(piece->text);
        VECTOR_FREE(&(*line)->pieces);
        free(*line);
    }
    VECTOR_FREE(&pretty->lines);
    modules_free(&pretty->of_stacks);
    free(pretty);
}
