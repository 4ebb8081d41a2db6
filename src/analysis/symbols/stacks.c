#include "analysis/symbols/stacks.h"

#include "analysis/symbols/symbols.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/list.h"

#include <inttypes.h>

#define NO_FILE_NAME "(generated code)"

const struct field *event_class_stack(const struct event_class *class)
{
    return field_if(event_class_context(class, STACK_FIELD)
                        ?: event_class_context(class, ACQUIRING_STACK_FIELD)
                               ?: event_class_field(class, STACK_FIELD),
                    FIELD_INTEGER);
}

static const char *intern_name(struct stack_names *names, char *name)
{
    const uint64_t key = hash_bytes(name, strlen(name));
    const char *known = map_get_pointer(&names->names, key);

    if (known)
        free(name);
    else
        map_set_pointer(&names->names, key, name);
    return known ?: name;
}

static char *name_by_place(const struct named_frame *frame)
{
    const struct module *module = frame->module;
    const struct symbol *function = symbol_table_nameless(&module->table, frame->offset);

    if (module_is_generated(module))
        return copy_string(NO_FILE_NAME);
    /* The vDSO has no file to tell its functions apart. */
    if (module->path[0] != '/')
        return copy_string(module->path);
    return format_string("%s+0x%" PRIx64, basename(module->path),
                         function ? function->offset : frame->offset);
}

static void name_frame(struct modules *modules, struct named_frame *frame)
{
    struct stack_names *names = &modules->stacks;

    if (!frame->module) {
        frame->name = intern_name(names, copy_string(NO_FILE_NAME));
        return;
    }

    struct error *error = symbols_look_up(modules, frame->module);
    if (error)
        *VECTOR_ADD(&names->missing_symbols) = error;

    const struct symbol_table *table = &frame->module->table;
    const struct symbol *symbol = symbol_table_find(table, frame->offset);
    const struct source_line *line = symbol_table_line(table, frame->offset);
    const char *file = module_is_generated(frame->module) ? NULL : basename(frame->module->path);

    frame->name = intern_name(names, symbol ? copy_string(symbol->name) : name_by_place(frame));
    frame->has_symbol = symbol;
    frame->has_line = line;
    frame->source =
        line ? format_string("%s:%" PRIu32, basename(table->files.items[line->file]), line->line)
             : copy_string(file);
}

static const struct named_frame *frame_of(struct modules *modules,
                                          const struct listed_stack *listed)
{
    struct stack_names *names = &modules->stacks;
    const uint64_t key = hash_pair(listed->file, listed->offset);
    struct named_frame *frame = map_get_pointer(&names->frames, key);

    if (!frame) {
        frame = NEW(struct named_frame);
        frame->module = map_get_pointer(&names->modules, listed->file);
        frame->offset = listed->offset;
        name_frame(modules, frame);
        map_set_pointer(&names->frames, key, frame);
    }
    return frame;
}

/* modules_read() knows the files, unless it was not called or the trace is still growing. */
static void read_list(struct modules *modules, const char *folder)
{
    struct stack_names *names = &modules->stacks;
    struct error *error = stack_listing_read(&names->listing, folder, false);

    if (error)
        *VECTOR_ADD(&names->missing_symbols) = error;
    VECTOR_FOR_EACH(file, &names->listing.files) {
        if (!map_get(&names->modules, file->number)) {
            struct module *module = NEW(struct module);

            *module = (struct module){TAKE(file->path), TAKE(file->build_id),
                                      .index = modules->all.count, .was_loaded = true};
            *VECTOR_ADD(&modules->all) = module;
            map_set_pointer(&names->modules, file->number, module);
            modules->has_call_sites = true;
        }
    }
}

static void read_lists(struct modules *modules)
{
    modules->stacks.has_read_lists = true;
    VECTOR_FOR_EACH(folder, &modules->trace_folders)
        read_list(modules, *folder);
}

static uint64_t look_of(const struct named_frame *frame)
{
    return (uintptr_t)frame->name +
           (frame->has_line ? hash_bytes(frame->source, strlen(frame->source)) : 0);
}

/* `room` ends the search in a forged list. */
static const struct named_stack *find_or_name(struct modules *modules, uint64_t number, int room)
{
    struct stack_names *names = &modules->stacks;
    const struct named_stack *known = map_get_pointer(&names->by_number, number);
    const uint64_t place = known ? 0 : map_get(&names->listing.stacks_by_number, number);

    if (!place || !room)
        return known;

    const struct listed_stack *listed = &names->listing.stacks.items[place - 1];
    const struct named_stack *caller = find_or_name(modules, listed->caller, room - 1);
    if (caller && caller->depth == STACK_MOST_FRAMES)
        caller = NULL;

    struct named_stack *stack = NEW(struct named_stack);
    *stack = (struct named_stack){
        .frame = frame_of(modules, listed),
        .caller = caller,
        .number = number,
        .index = names->all.count,
        .depth = caller ? caller->depth + 1 : 1,
        .is_cut = caller ? caller->is_cut : listed->caller != STACK_NONE,
    };
    stack->look = hash_pair(caller ? caller->look : stack->is_cut, look_of(stack->frame));
    *VECTOR_ADD(&names->all) = stack;
    map_set_pointer(&names->by_number, number, stack);
    return stack;
}

const struct named_stack *stack_named(struct modules *modules, uint64_t number)
{
    struct stack_names *names = &modules->stacks;

    names->met_full_table |= number == STACK_TABLE_FULL;
    if (number < STACK_FIRST_NUMBER)
        return NULL;
    if (!names->has_read_lists)
        read_lists(modules);

    const struct named_stack *stack = find_or_name(modules, number, STACK_MOST_FRAMES);
    names->met_undefined |= !stack;
    return stack;
}

const struct named_stack *stack_named_in(struct modules *modules, const struct opened_trace *trace,
                                         uint64_t number)
{
    if (number >= STACK_FIRST_NUMBER &&
        !map_get(&modules->stacks.listing.stacks_by_number, number)) {
        if (!strings_contain(&modules->trace_folders, trace->path))
            *VECTOR_ADD(&modules->trace_folders) = copy_string(trace->path);
        read_list(modules, trace->path);
    }
    return stack_named(modules, number);
}

char *stack_text(const struct named_stack *stack, const char *separator)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_append_string(&text, "");
    for (const struct named_stack *at = stack; at; at = at->caller) {
        buffer_append_string(&text, at->frame->name);
        if (at->frame->has_line)
            buffer_printf(&text, " (%s)", at->frame->source);
        if (at->caller || at->is_cut)
            buffer_append_string(&text, separator);
    }
    if (stack && stack->is_cut)
        buffer_append_string(&text, "...");
    return buffer_take(&text);
}

void stack_names_free(struct stack_names *names)
{
    VECTOR_FOR_EACH(stack, &names->all)
        free(*stack);
    for (size_t at = 0; at < names->frames.capacity; at++) {
        struct named_frame *frame = (void *)(uintptr_t)names->frames.entries[at].value;

        if (frame)
            free(frame->source);
        free(frame);
    }
    for (size_t at = 0; at < names->names.capacity; at++)
        free((void *)(uintptr_t)names->names.entries[at].value);
    VECTOR_FOR_EACH(error, &names->missing_symbols)
        error_free(*error);
    VECTOR_FREE(&names->all);
    VECTOR_FREE(&names->missing_symbols);
    map_free(&names->by_number);
    map_free(&names->modules);
    map_free(&names->frames);
    map_free(&names->names);
    stack_listing_free(&names->listing);
}
