#include "session/drain/snapshot.h"

#include "ctf/packet.h"

/* A writer at full speed may lap a copier that is preempted, but not time after time. */
enum {
    MOST_ATTEMPTS = 4
};

/* Oldest first, as that is what writers destroy next. Keeps the runs after the last gap. */
static void copy_runs(struct ring_copy *copy, const struct ring_map *map, uint32_t index,
                      struct ring_mark from, const struct ring_mark *head, uint32_t most_blocks)
{
    const uint64_t capacity = (uint64_t)most_blocks * map->geometry.block_size;
    uint64_t used = 0;

    if (ring_distance(ring_block_start(map, from.position), head->position) >= capacity)
        from = ring_oldest(map, index, &from, head, most_blocks);
    copy->start = from;
    copy->runs.count = 0;
    for (uint32_t turns = 2 * most_blocks; turns-- && from.position != head->position;) {
        struct ring_run run;
        bool intact = ring_read_run(map, index, &from, head, &run) && used + run.size <= capacity;

        if (intact) {
            run.bytes = memcpy(copy->bytes + used, run.bytes, run.size);
            intact = ring_is_intact(map, index, from.position);
        }
        if (intact) {
            *VECTOR_ADD(&copy->runs) = run;
            used += run.size;
            from = run.end;
        } else {
            copy->start = from = ring_oldest(map, index, &from, head, most_blocks);
            copy->runs.count = used = 0;
        }
    }
}

void snapshot_take(struct snapshot *snapshot, struct drain *drain, uint32_t most_blocks)
{
    const struct ring_map *map = &drain->group.map;

    if (most_blocks > map->geometry.block_count)
        most_blocks = map->geometry.block_count;
    snapshot->group = drain->group;
    snapshot->group.file_size = 0;
    snapshot->stacks = (struct stack_list){.table = drain->stacks.table};
    snapshot->rings = allocate(ring_count(&map->geometry), sizeof *snapshot->rings);

    for (uint32_t index = 0; index < ring_count(&map->geometry); index++) {
        const struct ring_mark *from = &drain->streams[index].state.mark;
        struct ring_copy *copy = &snapshot->rings[index];
        struct ring_mark head;

        for (int attempt = 0; attempt < MOST_ATTEMPTS && !copy->runs.count &&
                              ring_read_head(map, index, &head) && head.position != from->position;
             attempt++) {
            copy->bytes = copy->bytes ?: allocate(most_blocks, map->geometry.block_size);
            copy_runs(copy, map, index, *from, &head, most_blocks);
            copy->overwritten_blocks =
                drain->streams[index].state.totals.overwritten_blocks +
                ring_distance(ring_block_start(map, from->position), copy->start.position) /
                    map->geometry.block_size;
        }
        if (!copy->bytes && ring_read_head(map, index, &head) && head.lost > from->lost) {
            copy->start = *from;
            copy->lost = head.lost;
        }
    }
    trace_learn(drain->group.trace, drain->group.stream_id, drain->catalog);
}

uint64_t snapshot_size(const struct snapshot *snapshot)
{
    uint64_t size = 0;

    for (uint32_t index = 0; index < ring_count(&snapshot->group.map.geometry); index++) {
        const struct ring_copy *copy = &snapshot->rings[index];

        VECTOR_FOR_EACH(run, &copy->runs)
            size += sizeof(struct ctf_packet) + run->size;
        /* A count of losses may take an empty packet at either end. */
        if (copy->runs.count ? copy->runs.items[copy->runs.count - 1].end.lost : copy->lost)
            size += 2 * sizeof(struct ctf_packet);
    }
    return size;
}

bool snapshot_shorten(struct snapshot *snapshot)
{
    bool is_shorter = false;

    for (uint32_t index = 0; index < ring_count(&snapshot->group.map.geometry); index++) {
        struct ring_copy *copy = &snapshot->rings[index];

        if (copy->runs.count < 2)
            continue;
        copy->start = copy->runs.items->end;
        copy->overwritten_blocks++;
        VECTOR_REMOVE(&copy->runs, 0);
        is_shorter = true;
    }
    return is_shorter;
}

struct error *snapshot_write(struct snapshot *snapshot, struct trace_writer *trace,
                             struct drain_output *output)
{
    snapshot->group.trace = trace;
    snapshot->group.output = output;
    TRY(stack_list_store(&snapshot->stacks, trace, output));
    for (uint32_t index = 0; index < ring_count(&snapshot->group.map.geometry); index++) {
        const struct ring_copy *copy = &snapshot->rings[index];
        /* A first packet that is not number 0 tells readers that older events are gone. */
        struct stream_writer stream = {.group = &snapshot->group,
                                       .index = index,
                                       .state.mark = copy->start,
                                       .state.place.sequence = copy->overwritten_blocks};

        VECTOR_FOR_EACH(run, &copy->runs)
            TRY(stream_write(&stream, run));
        TRY(stream_end(&stream, copy->lost));
        stream_list_file(&stream);
    }
    return NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
    for (uint32_t index = 0; index < ring_count(&snapshot->group.map.geometry); index++) {
        free(snapshot->rings[index].bytes);
        VECTOR_FREE(&snapshot->rings[index].runs);
    }
    free(snapshot->rings);
    stack_list_free(&snapshot->stacks);
}
