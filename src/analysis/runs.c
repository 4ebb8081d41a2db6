#include "analysis/runs.h"

#include "analysis/symbols/task_ids.h"
#include "base/hash.h"
#include "ctf/folder_names.h"

#include <sys/param.h>

/* Of the folder that holds the run's `ust` and `kernel`, or its chunks. */
static size_t run_folder_length(const char *path)
{
    static const char *const marks[] = {"/" CTF_ARCHIVES_FOLDER "/", "/" CTF_USER_FOLDER "/",
                                        "/" CTF_KERNEL_FOLDER "/", "/" CTF_SAMPLES_FOLDER "/"};
    AUTO_FREE char *closed = format_string("%s/", path);

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *last = NULL;

        for (const char *at = closed; (at = strstr(at, marks[i])); at++)
            last = at;
        if (last)
            return last - closed;
    }
    return 0;
}

static int compare_beginnings(const void *left, const void *right)
{
    const struct trace_extent *a = left, *b = right;

    return (a->first > b->first) - (a->first < b->first);
}

uint64_t runs_idle_time(const struct reader *reader, const struct trace_extent *extents)
{
    VECTOR(struct trace_extent) runs = {0};
    struct map places = {0};
    uint64_t idle = 0;

    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct opened_trace *trace = reader_trace(reader, i);
        const uint64_t key =
            hash_pair(trace_run(trace), hash_bytes(trace->path, run_folder_length(trace->path)));

        if (!extents[i].has_events)
            continue;
        if (!map_get(&places, key)) {
            *VECTOR_ADD(&runs) = extents[i];
            map_set(&places, key, runs.count);
        }

        struct trace_extent *run = &runs.items[map_get(&places, key) - 1];
        run->first = MIN(run->first, extents[i].first);
        run->last = MAX(run->last, extents[i].last);
    }
    if (runs.count)
        qsort(runs.items, runs.count, sizeof *runs.items, compare_beginnings);
    for (size_t i = 1; i < runs.count; i++) {
        idle += MAX(runs.items[i].first - runs.items[i - 1].last, 0);
        runs.items[i].last = MAX(runs.items[i].last, runs.items[i - 1].last);
    }
    VECTOR_FREE(&runs);
    map_free(&places);
    return idle;
}
