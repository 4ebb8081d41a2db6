#include "views/export/tracks.h"

#include "base/hash.h"
#include "base/sorted.h"
#include "views/text/append.h"
#include "views/text/call_fields.h"

enum {
    UNIT_BYTES = 3,
    MOST_HELD_BEGINNINGS = 1024,
};

/*
 * Perfetto sorts events by time, and keeps those of one time in the file's order. But a slice is
 * known at its end, so after those inside it. If one of them begins at the same moment, it would be
 * taken for the outer one. So a first child's beginning waits here until its parent is known.
 */
struct held_beginning {
    int64_t time;
    uint64_t parent_id;
    struct buffer packets;
};

typedef VECTOR(struct held_beginning) held_beginnings; /* by time */

struct span_lane {
    int64_t end; /* of its latest span */
    uint64_t track;
};

typedef VECTOR(struct span_lane) span_lanes; /* by end */

static Wire__Track new_track(uint64_t id, uint64_t parent, const char *name)
{
    Wire__Track track = WIRE__TRACK__INIT;

    track.id = id;
    track.has_parent = parent != 0;
    track.parent = parent;
    track.has_name = name != NULL;
    track.name = wire_text(name ?: "");
    return track;
}

static bool is_undescribed(struct track_set *tracks, uint64_t id)
{
    if (map_get(&tracks->described, id))
        return false;
    map_set(&tracks->described, id, true);
    return true;
}

static uint64_t process_id(const struct traced_thread *thread)
{
    return hash_pair(thread->pid, UINT64_MAX);
}

/* A thread's process may become known late, and a track cannot move to another. */
static uint64_t thread_id(const struct traced_thread *thread)
{
    return hash_pair(thread->pid, thread->tid);
}

static void describe_process(struct track_set *tracks, const struct traced_thread *thread)
{
    Wire__Track track = new_track(process_id(thread), 0, NULL);
    Wire__Process process = WIRE__PROCESS__INIT;

    process.pid = (int32_t)thread->pid;
    process.name = wire_text(process_name_of(tracks->analysis, thread));
    process.has_name = process.name.len > 0;
    track.process = &process;
    packets_add_track(tracks->writer, &track);
}

static void describe_thread(struct track_set *tracks, const struct traced_thread *thread)
{
    Wire__Track track = new_track(thread_id(thread), 0, NULL);
    Wire__Thread about = WIRE__THREAD__INIT;

    about.pid = (int32_t)thread->pid;
    about.tid = (int32_t)thread->tid;
    about.name = wire_text(thread_name_of(tracks->analysis, thread));
    about.has_name = about.name.len > 0;
    track.thread = &about;
    packets_add_track(tracks->writer, &track);
}

/* The parent may be 0. */
static uint64_t track_below(struct track_set *tracks, uint64_t parent, const char *name,
                            Wire__Counter *counter)
{
    Wire__Track track = new_track(hash_pair(parent, (uintptr_t)name), parent, name);

    track.counter = counter;
    if (is_undescribed(tracks, track.id))
        packets_add_track(tracks->writer, &track);
    return track.id;
}

/* Id 0 is the idle task's to Perfetto, and here that of events which do not name their thread. */
static uint64_t track_of_process(struct track_set *tracks, const struct traced_thread *thread)
{
    if (!thread->tid)
        return track_below(tracks, 0, "No thread", NULL);
    if (is_undescribed(tracks, process_id(thread)))
        describe_process(tracks, thread);
    return process_id(thread);
}

uint64_t track_of_thread(struct track_set *tracks, const struct traced_thread *thread,
                         const char *name)
{
    const uint64_t process = track_of_process(tracks, thread);
    const uint64_t own = thread->tid ? thread_id(thread) : process;

    if (is_undescribed(tracks, own))
        describe_thread(tracks, thread);
    return name ? track_below(tracks, own, name, NULL) : own;
}

uint64_t track_of_counter(struct track_set *tracks, const struct traced_thread *thread,
                          const char *name, bool counts_bytes)
{
    Wire__Counter counter = WIRE__COUNTER__INIT;

    counter.has_unit = counts_bytes;
    counter.unit = UNIT_BYTES;
    return track_below(tracks, track_of_process(tracks, thread), name, &counter);
}

uint64_t track_of_machine(struct track_set *tracks, const char *name, int number)
{
    const uint64_t id = hash_pair((uintptr_t)name, number);

    if (is_undescribed(tracks, id)) {
        AUTO_FREE char *title = format_string(number < 0 ? "%s" : "%s %d", name, number);
        Wire__Track track = new_track(id, 0, title);

        packets_add_track(tracks->writer, &track);
    }
    return id;
}

uint64_t track_apart(struct track_set *tracks, const struct slice *slice)
{
    const uint64_t process = track_of_process(tracks, slice->thread);
    const uint64_t key = hash_pair(process, ~(uint64_t)slice->activity->index);
    span_lanes *lanes = map_get_pointer(&tracks->lanes, key);
    struct span_lane lane = {.end = slice->end};

    if (!lanes)
        map_set_pointer(&tracks->lanes, key, lanes = NEW(span_lanes));

    /* The lane that fits most closely leaves the others to spans that began earlier. */
    const size_t free_count = BISECT(each, lanes, each->end <= slice->begin);
    if (free_count) {
        lane.track = lanes->items[free_count - 1].track;
        VECTOR_REMOVE(lanes, free_count - 1);
    } else {
        Wire__Track track = new_track(hash_pair(key, lanes->count), process, slice->activity->name);

        packets_add_track(tracks->writer, &track);
        lane.track = track.id;
    }

    const size_t place = BISECT(each, lanes, each->end <= lane.end);
    VECTOR_ADD(lanes);
    memmove(lanes->items + place + 1, lanes->items + place,
            (lanes->count - 1 - place) * sizeof lane);
    lanes->items[place] = lane;
    return lane.track;
}

static void release_last(held_beginnings *held, struct buffer *out)
{
    struct buffer *packets = &held->items[--held->count].packets;

    append_bytes(out, packets->data, packets->size);
    buffer_free(packets);
}

static held_beginnings *held_on(struct track_set *tracks, uint64_t track)
{
    held_beginnings *held = map_get_pointer(&tracks->nestings, track);

    if (!held)
        map_set_pointer(&tracks->nestings, track, held = NEW(held_beginnings));
    return held;
}

void tracks_add_slice(struct track_set *tracks, const struct slice *slice, Wire__Event *event)
{
    const bool nests =
        !slice->is_apart && (slice->track == TRACK_SPANS || slice->track == TRACK_FUNCTIONS);
    held_beginnings *held = nests ? held_on(tracks, event->track) : &(held_beginnings){0};
    struct packet_writer *writer = tracks->writer;
    struct held_beginning own = {.time = slice->begin, .parent_id = slice->parent_id};
    Wire__Event end = WIRE__EVENT__INIT;

    const bool is_full = held->count == MOST_HELD_BEGINNINGS;
    while (held->count && (held->items[held->count - 1].time > slice->begin || is_full))
        release_last(held, &writer->out);

    const struct held_beginning *last = held->count ? &held->items[held->count - 1] : NULL;
    const bool is_tied = last && last->time == slice->begin;
    const bool waits = nests && (!last || is_tied || last->parent_id != slice->parent_id);

    event->kind = WIRE__EVENT__KIND__BEGIN;
    packets_add_event(writer, waits ? &own.packets : &writer->out, slice->begin, event,
                      slice->activity->name);
    if (is_tied)
        release_last(held, &own.packets);
    end.kind = WIRE__EVENT__KIND__END;
    end.track = event->track;
    packets_add_event(writer, waits && slice->end == slice->begin ? &own.packets : &writer->out,
                      slice->end, &end, NULL);
    if (waits)
        *VECTOR_ADD(held) = own;
}

void tracks_finish(struct track_set *tracks)
{
    for (size_t i = 0; i < tracks->nestings.capacity; i++) {
        held_beginnings *held = (void *)(uintptr_t)tracks->nestings.entries[i].value;

        while (held && held->count)
            release_last(held, &tracks->writer->out);
    }
    VECTOR_FOR_EACH(thread, &tracks->analysis->threads) {
        if (map_remove(&tracks->described, process_id(*thread)))
            describe_process(tracks, *thread);
        if (map_get(&tracks->described, thread_id(*thread)))
            describe_thread(tracks, *thread);
    }
}

void tracks_free(struct track_set *tracks)
{
    for (size_t i = 0; i < tracks->nestings.capacity; i++) {
        AUTO_FREE held_beginnings *held = (void *)(uintptr_t)tracks->nestings.entries[i].value;

        for (size_t j = 0; held && j < held->count; j++)
            buffer_free(&held->items[j].packets);
        free(held ? held->items : NULL);
    }
    for (size_t i = 0; i < tracks->lanes.capacity; i++) {
        AUTO_FREE span_lanes *lanes = (void *)(uintptr_t)tracks->lanes.entries[i].value;

        free(lanes ? lanes->items : NULL);
    }
    map_free(&tracks->described);
    map_free(&tracks->nestings);
    map_free(&tracks->lanes);
}
