#include "analysis/call_runs.h"

#include "analysis/calls.h"
#include "analysis/providers.h"
#include "base/hash.h"
#include "ctf/reader/raw_run.h"

#include <sys/param.h>

enum {
    /* The general code checks each time for a leap, which a sum of such steps can't be. */
    LONGEST_RUN_NS = 1000000000,
    KNOWN_CALL_BITS = 14,
};

/* Of the entries and the exits of one stream. An offset of 0 stands for no such field. */
struct call_run_layout {
    struct raw_layout entry, exit;
    uint32_t tid, pid; /* the same in both */
    uint32_t address, call_site, exit_address, exit_call_site;
    struct class_info *entry_info, *exit_info;
};

/* Where a call of an address leads from a node of the tree. */
struct known_call {
    uint64_t address, caller; /* the process and the node */
    int64_t valid_until;
    struct activity *function;
    struct tree_place place;
};

struct call_runs {
    VECTOR(struct call_run_layout *) layouts;
    struct known_call known[1 << KNOWN_CALL_BITS];
};

/* False if the field is there and can't be read as so many bits of the event. */
static bool find_offset(const struct event_class *class, const struct field *field, unsigned bits,
                        uint32_t *offset)
{
    *offset = field ? raw_offset_of(class, field) : 0;
    return !field || (*offset && field->bits == bits);
}

static bool is_plain(const struct class_info *info, const struct event_class *class)
{
    return info->tid && !info->thread_name && !info->origin.pid_ns &&
           !class_has_call_values(class) && !event_class_field(class, CALL_FIELD_BEGAN);
}

static void add_layout(struct analysis *analysis, size_t entry_index, size_t exit_index)
{
    const struct event_class *entry = reader_class(analysis->reader, entry_index);
    const struct event_class *exit = reader_class(analysis->reader, exit_index);
    struct class_info *in = &analysis->infos[entry_index], *out = &analysis->infos[exit_index];
    struct call_run_layout layout = {.entry_info = in, .exit_info = out};
    uint32_t exit_tid, exit_pid;

    if (!raw_layout_of(entry, &layout.entry) || !raw_layout_of(exit, &layout.exit) ||
        !find_offset(entry, in->tid, 32, &layout.tid) ||
        !find_offset(entry, in->pid, 32, &layout.pid) ||
        !find_offset(exit, out->tid, 32, &exit_tid) ||
        !find_offset(exit, out->pid, 32, &exit_pid) || exit_tid != layout.tid ||
        exit_pid != layout.pid || !find_offset(entry, in->fields[0], 64, &layout.address) ||
        !find_offset(entry, in->fields[1], 64, &layout.call_site) ||
        !find_offset(exit, out->fields[0], 64, &layout.exit_address) ||
        !find_offset(exit, out->fields[1], 64, &layout.exit_call_site))
        return;
    analysis->call_runs = analysis->call_runs ?: NEW(struct call_runs);
    in->run_layout = out->run_layout = *VECTOR_ADD(&analysis->call_runs->layouts) =
        copy_bytes(&layout, sizeof layout);
}

void call_runs_prepare(struct analysis *analysis)
{
    const size_t count = reader_class_count(analysis->reader);
    struct map exits = {0}; /* from a stream and an origin to one more than the class's index */

    for (int is_entry = 0; is_entry < 2; is_entry++) {
        for (size_t i = 0; i < count; i++) {
            const struct class_info *info = &analysis->infos[i];
            const uint64_t key = hash_pair(
                event_class_stream_key(reader_class(analysis->reader, i)), info->origin.place);

            if (!is_entry && info->handle == on_function_exit &&
                is_plain(info, reader_class(analysis->reader, i)) && !map_get(&exits, key))
                map_set(&exits, key, i + 1);
            if (is_entry && info->handle == on_function_entry &&
                is_plain(info, reader_class(analysis->reader, i)) && map_get(&exits, key))
                add_layout(analysis, i, map_remove(&exits, key) - 1);
        }
    }
    map_free(&exits);
}

static __attribute__((noinline)) void learn_call(struct analysis *analysis,
                                                 const struct traced_thread *thread, int64_t time,
                                                 struct known_call *known)
{
    const struct known_address *address = activity_address(&analysis->activities, ACTIVITY_FUNCTION,
                                                           thread->pid, known->address, time);

    known->function = address->activity;
    known->valid_until = address->valid_until;
    known->place = call_place(analysis, thread->calls, known->function);
    /* With no node of its own, whether it is a recursion depends on more than the caller's. */
    if (known->place.node == (uint32_t)known->caller)
        known->valid_until = INT64_MIN;
}

static inline const struct known_call *known_call(struct analysis *analysis,
                                                  const struct traced_thread *thread,
                                                  const struct call_frame *top, uint64_t address,
                                                  int64_t time)
{
    const uint64_t caller = map_pair(thread->pid, top->node);
    struct known_call *known =
        &analysis->call_runs
             ->known[(address + caller * 0x2545f491) * UINT64_C(0x9e3779b97f4a7c15) >>
                     (64 - KNOWN_CALL_BITS)];

    if (__builtin_expect(known->address != address || known->caller != caller ||
                             time >= known->valid_until || known->place.depth != top->depth + 1,
                         0)) {
        known->address = address;
        known->caller = caller;
        learn_call(analysis, thread, time, known);
    }
    return known;
}

static inline uint64_t optional_at(const uint8_t *event, uint32_t offset)
{
    return offset ? raw_load(event + offset) : 0;
}

/* The general code takes the first frame, one that needs room, and one that is out of the common.
 */
uint64_t call_runs_take(struct analysis *analysis, struct traced_thread *thread,
                        const struct class_info *info, uint64_t most)
{
    const struct call_run_layout *layout = info->run_layout;
    struct call_stack *stack = thread->calls;
    struct raw_run run = reader_lend_run(analysis->reader);
    int64_t now = analysis->now;

    if (!stack->frames.count || stack->root_depth || stack->charged_until != now ||
        now > INT64_MAX - LONGEST_RUN_NS || run.origin + (int64_t)run.clock != now || !thread->tid)
        return 0;

    const int64_t until = MIN(MIN(run.until, thread->life ? thread->life->until : INT64_MAX),
                              MIN(analysis->next_gap_end, now + LONGEST_RUN_NS));
    const size_t longest = MAX(layout->entry.size, layout->exit.size);
    struct call_frame *const first = stack->frames.items, *top = top_of(stack);
    struct call_frame *const last = first + MIN(stack->frames.capacity, MOST_STACK_DEPTH) - 1;
    uint64_t entries = 0, taken = 0;

    for (; taken < most && (size_t)(run.end - run.at) >= longest && top->is_selected; taken++) {
        const uint8_t *event = run.at;
        const uint64_t header = raw_load(event), id = header & layout->entry.id_mask;
        const uint64_t clock = raw_clock(&layout->entry, header, run.clock);
        const int64_t time = run.origin + clock;

        if (time >= until || time < now ||
            (uint32_t)raw_load(event + layout->tid) != thread->own_tid ||
            (layout->pid && (uint32_t)raw_load(event + layout->pid) != thread->own_pid))
            break;
        if (id == layout->entry.id && top < last) {
            const uint64_t address = raw_load(event + layout->address);
            const struct known_call *known = known_call(analysis, thread, top, address, time);

            top->self += time - now;
            call_frame_begin(analysis, stack, ++top, known->function, known->place, time);
            top->address = address;
            top->call_site = optional_at(event, layout->call_site);
            stack->frames.count++;
            run.at += layout->entry.size;
            entries++;
        } else if (id == layout->exit.id && top > first && top->beginning == BEGINNING_KNOWN &&
                   !top->has_fields &&
                   (!layout->exit_address ||
                    (raw_load(event + layout->exit_address) == top->address &&
                     optional_at(event, layout->exit_call_site) == top->call_site))) {
            top->self += time - now;
            analysis->now = stack->charged_until = time;
            stack->frames.count--;
            call_frame_count(analysis, stack, top--, NULL);
            run.at += layout->exit.size;
        } else {
            break;
        }
        run.clock = clock;
        now = time;
    }
    reader_return_run(analysis->reader, &run);
    analysis->now = thread->last_seen = stack->charged_until = now;
    stack->is_leaving &= !taken;
    thread->event_count += taken;
    layout->entry_info->count += entries;
    layout->exit_info->count += taken - entries;
    return taken;
}

void call_runs_free(struct call_runs *runs)
{
    if (!runs)
        return;
    VECTOR_FOR_EACH(layout, &runs->layouts)
        free(*layout);
    VECTOR_FREE(&runs->layouts);
    free(runs);
}
