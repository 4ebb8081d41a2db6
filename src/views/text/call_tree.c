#include "views/text/call_tree.h"

#include "analysis/calls.h"
#include "analysis/known_events.h"
#include "base/units.h"
#include "views/text/append.h"
#include "views/text/brief.h"
#include "views/text/call_fields.h"
#include "views/text/pretty_value.h"

enum {
    EVENTS_AT_ONCE = 1024,
    DURATION_WIDTH = 10,
    THREAD_WIDTH = 8,
    /* A deeper call has its depth as a number, so that a recursion's lines stay short. */
    MOST_INDENTED = 64,
};

/* A call that has been entered, whose line waits to learn whether it has any calls inside. */
struct unprinted_call {
    const struct traced_thread *thread;
    uint64_t id; /* 0 while there is none */
    uint32_t level;
    struct buffer text;
};

struct call_tree {
    const struct pretty_style *style;
    struct analysis *analysis;
    struct buffer out;
    struct map unprinted; /* by thread */
    bool has_heading;
};

static void append_padded(struct buffer *out, const char *text, size_t width)
{
    const size_t length = strlen(text);
    size_t columns = 0;

    for (size_t at = 0; at < length; at++)
        columns += (text[at] & 0xc0) != 0x80;
    for (; columns < width; columns++)
        append_string(out, " ");
    append_bytes(out, text, length);
}

static void begin_line(struct call_tree *tree, const char *duration,
                       const struct traced_thread *thread, uint32_t level)
{
    char number[NUMBER_ROOM + 1];
    const size_t indent = 2 + 2 * (level < MOST_INDENTED ? level : MOST_INDENTED);

    if (!tree->has_heading)
        append_string(&tree->out, "  duration  thread  function\n");
    tree->has_heading = true;
    append_string(&tree->out, tree->style->colour ? TIME_COLOUR : "");
    append_padded(&tree->out, duration, DURATION_WIDTH);
    append_string(&tree->out, tree->style->colour ? NO_COLOUR : "");
    *write_decimal(number, thread->own_tid, false) = '\0';
    append_padded(&tree->out, number, THREAD_WIDTH);
    memset(make_room(&tree->out, indent), ' ', indent);
    tree->out.size += indent;
    if (level > MOST_INDENTED)
        buffer_printf(&tree->out, "[%u] ", level + 1);
}

static struct unprinted_call *unprinted_of(struct call_tree *tree,
                                           const struct traced_thread *thread)
{
    struct unprinted_call *call = map_get_pointer(&tree->unprinted, thread->tid);

    if (!call) {
        call = NEW(struct unprinted_call);
        call->thread = thread;
        map_set_pointer(&tree->unprinted, thread->tid, call);
    }
    return call;
}

static void print_opening(struct call_tree *tree, struct unprinted_call *call)
{
    if (!call->id)
        return;
    begin_line(tree, "", call->thread, call->level);
    append_bytes(&tree->out, call->text.data, call->text.size);
    append_string(&tree->out, " {\n");
    call->id = 0;
}

static void append_value(const struct call_tree *tree, struct buffer *out,
                         const struct field *field, const struct ctf_event *event)
{
    const char *label = field_label(field, event_value(event, field));

    if (label)
        pretty_append_name(tree->style, out, "", label);
    else
        pretty_append_value(tree->style, out, field, event_value(event, field));
}

static void append_fields(const struct call_tree *tree, struct buffer *out,
                          const struct ctf_event *event, bool is_call)
{
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];
    const char *separator = "";

    for (size_t index = 0; payload && index < payload->member_count; index++) {
        const struct field *field = &payload->members[index];

        if (!is_call_field(field) || (is_call && call_field_is_bookkeeping(field->name)))
            continue;
        append_string(out, separator);
        pretty_append_name(tree->style, out, NAME_COLOUR, field->name);
        append_string(out, "=");
        append_value(tree, out, field, event);
        separator = ", ";
    }
}

/* Of a C++ name, without the types of its parameters. */
static size_t bare_length(const char *name)
{
    const char *at = strrchr(name, ')');

    if (!at || strstr(at, "::"))
        return strlen(name);
    for (int depth = 1; depth && at > name;) {
        at--;
        depth += (*at == ')') - (*at == '(');
    }
    return at > name ? (size_t)(at - name) : strlen(name);
}

static void append_call(const struct call_tree *tree, struct buffer *out, const char *name,
                        const struct ctf_event *arguments)
{
    const size_t length = bare_length(name);

    if (!arguments) {
        pretty_append_name(tree->style, out, EVENT_COLOUR, name);
        append_string(out, name[length] ? "" : "()");
        return;
    }

    AUTO_FREE char *bare = copy_bytes(name, length);
    pretty_append_name(tree->style, out, EVENT_COLOUR, bare);
    append_string(out, "(");
    append_fields(tree, out, arguments, true);
    append_string(out, ")");
}

static uint32_t level_of(const struct traced_thread *thread)
{
    return thread->calls->frames.count + (thread->calls->is_fiber ? thread->own_depth : 0);
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct call_tree *tree = context;

    if (info->handle == on_function_exit ||
        (info->handle != on_function_entry &&
         (!thread->calls->frames.count || class_matches(event->class, STATE_DUMP_PROVIDER ":*") ||
          class_matches(event->class, LIBRARY_PROVIDER ":*") || info->handle == on_program_end)))
        return;

    struct unprinted_call *call = unprinted_of(tree, thread);
    print_opening(tree, call);
    if (info->handle == on_function_entry) {
        const struct activity *function =
            activity_at(&tree->analysis->activities, ACTIVITY_FUNCTION, thread->pid,
                        integer_field(info, event, 0), event->time);

        call->id = tree->analysis->latest_id + 1;
        call->level = level_of(thread);
        call->text.size = 0;
        append_call(tree, &call->text, function->name,
                    class_has_call_values(event->class) ? event : NULL);
    } else if (info->handle != on_stack_switch) {
        begin_line(tree, "", thread, level_of(thread));
        append_string(&tree->out, "// ");
        pretty_append_name(tree->style, &tree->out, EVENT_COLOUR, event->class->name);
        append_string(&tree->out, " ");
        append_fields(tree, &tree->out, event, false);
        tree->out.size -= tree->out.data[tree->out.size - 1] == ' ';
        append_string(&tree->out, "\n");
    }
}

static void on_slice(void *context, const struct slice *slice)
{
    struct call_tree *tree = context;

    if (slice->track != TRACK_FUNCTIONS || slice->is_continued)
        return;

    struct unprinted_call *call = unprinted_of(tree, slice->thread);
    const struct field *result =
        slice->end_event ? event_class_field(slice->end_event->class, CALL_FIELD_RESULT) : NULL;
    const bool is_leaf = call->id == slice->id;

    if (!is_leaf)
        print_opening(tree, call);
    call->id = 0;
    begin_line(tree, show_duration(slice->duration).text, slice->thread, slice->level);
    if (is_leaf) {
        append_bytes(&tree->out, call->text.data, call->text.size);
    } else {
        append_string(&tree->out, "} ");
        pretty_append_name(tree->style, &tree->out, EVENT_COLOUR, slice->activity->name);
    }
    if (result) {
        append_string(&tree->out, " = ");
        append_value(tree, &tree->out, result, slice->end_event);
    }
    append_string(&tree->out, slice->is_whole        ? "\n"
                              : slice->is_unfinished ? "  // at least: its end is not known\n"
                                                     : "  // at least: it began earlier\n");
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    struct call_tree *tree = context;

    buffer_printf(&tree->out, "%*s  // LOST: events within %s of here\n",
                  DURATION_WIDTH + THREAD_WIDTH, "", show_duration(end - begin).text);
}

static bool deliver(struct call_tree *tree, printer_sink *sink, void *context)
{
    const bool wants_more = !tree->out.size || sink(context, tree->out.data, tree->out.size);

    tree->out.size = 0;
    return wants_more;
}

static struct error *print_all(struct call_tree *tree, printer_sink *sink, void *context,
                               string_vector *caveats)
{
    while (analysis_read(tree->analysis, EVENTS_AT_ONCE)) {
        if (!deliver(tree, sink, context))
            return NULL;
    }
    TRY(analysis_finish(tree->analysis));
    for (size_t index = 0; index < tree->unprinted.capacity; index++) {
        if (tree->unprinted.entries[index].value)
            print_opening(tree, (void *)(uintptr_t)tree->unprinted.entries[index].value);
    }
    deliver(tree, sink, context);

    /* What the recording left out bears on counts and self times, of which none is shown here. */
    struct recorded_limits *limits = &tree->analysis->activities.modules.call_limits;
    if (tree->has_heading)
        *limits = (struct recorded_limits){.has_late_entries = limits->has_late_entries};
    analysis_caveats(tree->analysis, caveats);
    if (tree->has_heading || tree->analysis->activities.modules.has_functions)
        return NULL;
    return error_remedy(error_new("The trace has no function calls"),
                        "Record them with: sillage record --functions -- COMMAND");
}

struct error *call_tree_print(const struct analysis_request *request,
                              const struct pretty_style *style, printer_sink *sink, void *context,
                              string_vector *caveats)
{
    struct call_tree tree = {.style = style};
    const struct observer observer = {&tree, on_event, on_slice, .on_loss = on_loss};
    struct error *error = analysis_open(request, &observer, &tree.analysis)
                              ?: print_all(&tree, sink, context, caveats);

    analysis_free(tree.analysis);
    for (size_t index = 0; index < tree.unprinted.capacity; index++) {
        struct unprinted_call *call = (void *)(uintptr_t)tree.unprinted.entries[index].value;

        if (call)
            buffer_free(&call->text);
        free(call);
    }
    map_free(&tree.unprinted);
    buffer_free(&tree.out);
    return error;
}
