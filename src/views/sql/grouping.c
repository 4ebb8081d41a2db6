#include "views/sql/grouping.h"

#include "base/hash.h"
#include "views/sql/packed_cells.h"
#include "views/sql/spill.h"

#include <sys/param.h>

enum {
    MOST_GATHERED_BYTES = 32 << 20,
    /* Of a group in the map, in the list and in malloc(). */
    GROUP_OVERHEAD = 128,
    WRITE_BYTES = 1 << 20,
    ALL_WINDOW_BYTES = 16 << 20,
    LEAST_WINDOW_BYTES = 4096,
};

/* Its packed key, and then each row: the step from the row's key before, and its other cells. */
struct row_group {
    struct buffer bytes;
    size_t key_size;
    int64_t latest_row;
};

/* Comes before each group's bytes in the file. */
struct group_head {
    uint32_t key_size, rows_size;
};

struct sorted_run {
    uint64_t offset, end; /* of what is still to be read */
    struct buffer window;
    size_t used;
    /* The next group, whose rows are still to be read. */
    struct group_head head;
    struct buffer key;
};

struct row_grouping {
    struct row_scan *scan;
    const group_keys *keys;
    VECTOR(size_t) others; /* the places that are not in the key */
    bool (*take)(void *context, int64_t key, const struct row_cell *cells);
    void *take_context;
    struct error *error;

    VECTOR(struct row_group) groups;
    struct map by_hash; /* an index, plus 1 */
    size_t gathered_bytes;
    struct buffer scratch;

    struct spill file;
    VECTOR(struct sorted_run) runs;
    size_t window_bytes;
};

static int compare_keys(const group_keys *keys, const char *left, const char *right)
{
    VECTOR_FOR_EACH(key, keys) {
        const int order = cell_compare(unpack_cell(&left), unpack_cell(&right));

        if (order)
            return key->descends ? -order : order;
    }
    return 0;
}

static int compare_groups(const void *left, const void *right, void *keys)
{
    return compare_keys(keys, ((const struct row_group *)left)->bytes.data,
                        ((const struct row_group *)right)->bytes.data);
}

static void sort_groups(struct row_grouping *grouping)
{
    if (grouping->groups.count)
        qsort_r(grouping->groups.items, grouping->groups.count, sizeof(struct row_group),
                compare_groups, (void *)grouping->keys);
}

static void forget_groups(struct row_grouping *grouping)
{
    VECTOR_FOR_EACH(group, &grouping->groups)
        buffer_free(&group->bytes);
    VECTOR_FREE(&grouping->groups);
    map_free(&grouping->by_hash);
    grouping->gathered_bytes = 0;
}

static struct error *write_run(struct row_grouping *grouping)
{
    const uint64_t offset = grouping->file.size;
    AUTO_BUFFER struct buffer pending = {0};

    sort_groups(grouping);
    VECTOR_FOR_EACH(group, &grouping->groups) {
        const struct group_head head = {group->key_size, group->bytes.size - group->key_size};

        append_bytes(&pending, &head, sizeof head);
        append_bytes(&pending, group->bytes.data, group->bytes.size);
        buffer_free(&group->bytes);
        if (pending.size >= WRITE_BYTES) {
            TRY(spill_append(&grouping->file, pending.data, pending.size));
            pending.size = 0;
        }
    }
    TRY(spill_append(&grouping->file, pending.data, pending.size));
    *VECTOR_ADD(&grouping->runs) = (struct sorted_run){offset, .end = grouping->file.size};
    forget_groups(grouping);
    return NULL;
}

static struct row_group *group_of(struct row_grouping *grouping, const struct buffer *key)
{
    uint64_t hash = hash_bytes(key->data, key->size);

    for (uint64_t number; (number = map_get(&grouping->by_hash, hash)); hash++) {
        struct row_group *group = &grouping->groups.items[number - 1];

        if (group->key_size == key->size && memcmp(group->bytes.data, key->data, key->size) == 0)
            return group;
    }

    struct row_group *group = VECTOR_ADD(&grouping->groups);
    map_set(&grouping->by_hash, hash, grouping->groups.count);
    append_bytes(&group->bytes, key->data, group->key_size = key->size);
    grouping->gathered_bytes += GROUP_OVERHEAD + group->bytes.capacity;
    return group;
}

static bool gather_row(void *context, int64_t row, const struct row_cell *cells)
{
    struct row_grouping *grouping = context;

    grouping->scratch.size = 0;
    VECTOR_FOR_EACH(key, grouping->keys)
        pack_cell(&grouping->scratch, cells[key->place]);

    struct row_group *group = group_of(grouping, &grouping->scratch);
    const size_t capacity = group->bytes.capacity;

    pack_cell(&group->bytes, integer_cell((int64_t)((uint64_t)row - group->latest_row)));
    group->latest_row = row;
    VECTOR_FOR_EACH(place, &grouping->others)
        pack_cell(&group->bytes, cells[*place]);
    grouping->gathered_bytes += group->bytes.capacity - capacity;
    if (grouping->gathered_bytes > MOST_GATHERED_BYTES)
        grouping->error = write_run(grouping);
    return !grouping->error;
}

static void give_group(struct row_grouping *grouping, const char *key, const char *rows,
                       size_t size)
{
    struct row_scan *scan = grouping->scan;
    uint64_t row = 0;

    VECTOR_FOR_EACH(each, grouping->keys)
        scan->cells[each->place] = unpack_cell(&key);
    for (const char *end = rows + size; rows < end && !scan->is_stopped;) {
        row += unpack_cell(&rows).integer;
        VECTOR_FOR_EACH(place, &grouping->others)
            scan->cells[*place] = unpack_cell(&rows);
        grouping->take(grouping->take_context, (int64_t)row, scan->cells);
    }
}

static struct error *read_run(struct row_grouping *grouping, struct sorted_run *run, void *bytes,
                              size_t size)
{
    for (size_t done = 0, count; done < size; done += count, run->used += count) {
        if (run->used == run->window.size) {
            const size_t more = MIN(grouping->window_bytes, run->end - run->offset);

            run->used = run->window.size = 0;
            TRY(spill_read(&grouping->file, run->offset, make_room(&run->window, more), more));
            run->window.size = more;
            run->offset += more;
        }
        count = MIN(size - done, run->window.size - run->used);
        memcpy((char *)bytes + done, run->window.data + run->used, count);
    }
    return NULL;
}

/* After its last group, a run's key has no size. */
static struct error *read_key(struct row_grouping *grouping, struct sorted_run *run)
{
    run->head.key_size = 0;
    if (run->offset == run->end && run->used == run->window.size)
        return NULL;
    TRY(read_run(grouping, run, &run->head, sizeof run->head));
    return read_run(grouping, run, make_room(&run->key, run->head.key_size), run->head.key_size);
}

static bool comes_first(const struct row_grouping *grouping, const struct sorted_run *left,
                        const struct sorted_run *right)
{
    if (!left->head.key_size || !right->head.key_size)
        return left->head.key_size;
    return (compare_keys(grouping->keys, left->key.data, right->key.data)
                ?: left->end < right->end ? -1
                                          : 1) < 0;
}

/* The runs are a binary heap, with the one whose group comes next at the top. */
static void sift_run_down(struct row_grouping *grouping, size_t at)
{
    struct sorted_run *runs = grouping->runs.items;
    const struct sorted_run run = runs[at];

    for (size_t child; (child = 2 * at + 1) < grouping->runs.count; at = child) {
        child += child + 1 < grouping->runs.count &&
                 comes_first(grouping, &runs[child + 1], &runs[child]);
        if (!comes_first(grouping, &runs[child], &run))
            break;
        runs[at] = runs[child];
    }
    runs[at] = run;
}

static struct error *merge_runs(struct row_grouping *grouping)
{
    TRY(write_run(grouping));
    grouping->window_bytes = MAX(ALL_WINDOW_BYTES / grouping->runs.count, LEAST_WINDOW_BYTES);
    for (size_t at = grouping->runs.count; at--;) {
        TRY(read_key(grouping, &grouping->runs.items[at]));
        sift_run_down(grouping, at);
    }
    grouping->scratch.size = 0;
    for (struct sorted_run *run = grouping->runs.items;
         run->head.key_size && !grouping->scan->is_stopped; sift_run_down(grouping, 0)) {
        char *rows = make_room(&grouping->scratch, run->head.rows_size);

        TRY(read_run(grouping, run, rows, run->head.rows_size));
        give_group(grouping, run->key.data, rows, run->head.rows_size);
        TRY(read_key(grouping, run));
    }
    return NULL;
}

static void grouping_free(struct row_grouping *grouping)
{
    forget_groups(grouping);
    VECTOR_FOR_EACH(run, &grouping->runs) {
        buffer_free(&run->window);
        buffer_free(&run->key);
    }
    VECTOR_FREE(&grouping->runs);
    VECTOR_FREE(&grouping->others);
    buffer_free(&grouping->scratch);
    spill_close(&grouping->file);
    error_free(grouping->error);
}

struct error *row_scan_run_grouped(struct row_scan *scan, const group_keys *keys)
{
    __attribute__((cleanup(grouping_free))) struct row_grouping grouping = {
        scan, keys, .take = scan->take, .take_context = scan->take_context};

    for (size_t place = 0; place < scan->columns.count; place++) {
        bool is_key = false;

        VECTOR_FOR_EACH(key, keys)
            is_key |= key->place == place;
        if (!is_key)
            *VECTOR_ADD(&grouping.others) = place;
    }
    scan->take = gather_row;
    scan->take_context = &grouping;
    TRY(row_scan_run(scan) ?: TAKE(grouping.error));
    if (scan->is_stopped)
        return NULL;
    if (grouping.runs.count)
        return merge_runs(&grouping);
    sort_groups(&grouping);
    VECTOR_FOR_EACH(group, &grouping.groups)
        give_group(&grouping, group->bytes.data, group->bytes.data + group->key_size,
                   group->bytes.size - group->key_size);
    return NULL;
}
