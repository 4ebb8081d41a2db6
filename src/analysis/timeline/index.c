#include "analysis/timeline/index.h"

#include "analysis/symbols/symbols.h"
#include "base/hash.h"
#include "base/sorted.h"

#include <sys/mman.h>
#include <sys/stat.h>

enum {
    CHECKED_AT_ONCE = 1 << 16
};

uint64_t index_checksum(int descriptor)
{
    AUTO_FREE char *bytes = allocate(CHECKED_AT_ONCE, 1);
    off_t offset = sizeof(struct index_header);
    uint64_t sum = 0;

    for (ssize_t count; (count = pread(descriptor, bytes, CHECKED_AT_ONCE, offset)) > 0;
         offset += count)
        sum = hash_pair(sum, hash_bytes(bytes, count));
    return sum;
}

static bool are_inside(const struct trace_index *index, const struct index_part *first,
                       const struct index_part *last)
{
    for (const struct index_part *part = first; part <= last; part++) {
        if (part->offset % 8 || part->offset > index->size ||
            part->size > index->size - part->offset)
            return false;
    }
    return true;
}

static bool take_tiles(struct trace_index *index)
{
    const struct index_header *header = index->header;

    for (size_t level = 0; level < header->level_count; level++) {
        INDEX_VIEW(&index->levels[level], index, header->levels[level]);
        VECTOR_FOR_EACH(tile, &index->levels[level])
            if (!are_inside(index, &tile->summary, &tile->cpus))
                return false;
    }
    return index->levels[header->level_count - 1].count == 1;
}

static bool take_names(struct trace_index *index)
{
    const struct index_part texts = index->header->texts;

    INDEX_VIEW(&index->names, index, index->header->names);
    VECTOR_FOR_EACH(name, &index->names)
        if (name->name >= texts.size || name->source >= texts.size)
            return false;
    return texts.size && !index->bytes[texts.offset + texts.size - 1];
}

static void take_rows(struct trace_index *index)
{
    INDEX_ARRAY(struct timeline_row) rows;
    INDEX_ARRAY(struct index_thread) threads;

    INDEX_VIEW(&rows, index, index->header->rows);
    VECTOR_FOR_EACH(row, &rows) {
        *VECTOR_ADD(&index->outline.rows) = *row;
        map_set(&index->outline.rows_by_key, row->key, index->outline.rows.count);
    }
    INDEX_VIEW(&threads, index, index->header->threads);
    VECTOR_FOR_EACH(thread, &threads)
        map_set(&index->tids, thread_key(thread->origin, thread->own_tid), thread->tid + 1);
}

struct trace_index *index_map(int descriptor, uint64_t fingerprint)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0 || (size_t)status.st_size < sizeof(struct index_header))
        return NULL;

    const void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        return NULL;

    AUTO(index_close) struct trace_index *index = NEW(struct trace_index);
    const struct index_header *header = index->header = bytes;

    index->bytes = bytes;
    index->size = status.st_size;
    if (memcmp(header->magic, INDEX_MAGIC, sizeof INDEX_MAGIC) != 0 ||
        header->fingerprint != fingerprint || header->checksum != index_checksum(descriptor) ||
        header->level_count - 1 >= MOST_TILE_LEVELS ||
        !are_inside(index, header->levels, &header->path) || !take_tiles(index) ||
        !take_names(index))
        return NULL;
    take_rows(index);
    return TAKE(index);
}

void index_close(struct trace_index *index)
{
    munmap((void *)index->bytes, index->size);
    outline_free(&index->outline);
    map_free(&index->tids);
    free(index);
}

bool index_has_same_symbols(const struct trace_index *index, struct analysis *analysis)
{
    struct modules *modules = &analysis->activities.modules;
    INDEX_ARRAY(struct index_module) wanted;
    bool are_same = true;

    INDEX_VIEW(&wanted, index, index->header->modules);
    VECTOR_FOR_EACH(known, &wanted) {
        if (known->index >= modules->all.count)
            return false;

        struct module *module = modules->all.items[known->index];
        struct error *missing = symbols_look_up(modules, module);

        /* Only the first look can fail, and an index that is built after this must tell of it. */
        if (missing)
            *VECTOR_ADD(&analysis->activities.missing_symbols) = missing;
        are_same &= module->table.symbols.count == known->symbol_count &&
                    module->table.lines.count == known->line_count;
    }
    return are_same;
}

size_t index_segment_at(const struct trace_index *index, int64_t time)
{
    return BISECT(segment, &index->levels[0], segment->end < time);
}

uint32_t index_tid(const struct trace_index *index, const struct traced_thread *thread)
{
    return (map_get(&index->tids, thread_key(thread->origin, thread->own_tid)) ?: 1) - 1;
}

struct block_name index_name(const struct trace_index *index, const struct analysis *analysis,
                             uint32_t number)
{
    const char *texts = (const char *)index->bytes + index->header->texts.offset;

    if (number < index->names.count)
        return (struct block_name){texts + index->names.items[number].name,
                                   texts + index->names.items[number].source};
    if (number - index->names.count >= analysis->activities.all.count)
        return (struct block_name){"", ""};

    const struct activity *activity = analysis->activities.all.items[number - index->names.count];
    return (struct block_name){activity->name, activity->source ?: ""};
}
