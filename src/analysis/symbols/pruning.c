#include "analysis/symbols/pruning.h"

#include "base/buffer.h"
#include "base/sorted.h"

#include <inttypes.h>

typedef VECTOR(uint64_t) offset_vector;

struct error *pruning_read_stacks(const struct modules *modules, struct stack_listing *listing)
{
    VECTOR_FOR_EACH(folder, &modules->trace_folders)
        TRY(stack_listing_read(listing, *folder, false));
    return NULL;
}

static int compare_offsets(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Rows of different kinds may come in any order, as long as each kind is sorted. */
static void append_rows(struct buffer *text, const struct symbol_table *table,
                        const offset_vector *offsets)
{
    const struct symbol *last_symbol = NULL;
    struct map file_numbers = {0};

    VECTOR_FOR_EACH(offset, offsets) {
        const struct symbol *symbol =
            symbol_table_find(table, *offset) ?: symbol_table_nameless(table, *offset);
        const struct source_line *line = symbol_table_line(table, *offset);

        if (symbol && symbol != last_symbol)
            buffer_printf(text, "%c %" PRIx64 " %" PRIx64 "%s%s\n", symbol->name ? 's' : 'u',
                          symbol->offset, symbol->size, symbol->name ? " " : "",
                          symbol->name ?: "");
        if (line && !map_get(&file_numbers, line->file)) {
            map_set(&file_numbers, line->file, file_numbers.count + 1);
            buffer_printf(text, "f %s\n", table->files.items[line->file]);
        }
        /* Each has a row of its own, so that it stays right when tables are merged. */
        if (table->lines.count && (offset == offsets->items || offset[-1] != *offset))
            buffer_printf(text, "l %" PRIx64 " %" PRIu64 " %" PRIu32 "\n", *offset,
                          line ? map_get(&file_numbers, line->file) - 1 : 0, line ? line->line : 0);
        last_symbol = symbol;
    }
    map_free(&file_numbers);
}

struct error *pruning_apply(const struct modules *modules, const struct stack_listing *listing,
                            const struct module *module, char **text)
{
    __attribute__((cleanup(symbol_table_free))) struct symbol_table table = {0};
    offset_vector offsets = {0};
    struct buffer pruned = {0};

    TRY(symbol_table_parse(TAKE(*text), &table));
    VECTOR_FOR_EACH(stack, &listing->stacks) {
        if (map_get_pointer(&modules->stacks.modules, stack->file) == module)
            *VECTOR_ADD(&offsets) = stack->offset;
    }
    if (offsets.count)
        qsort(offsets.items, offsets.count, sizeof *offsets.items, compare_offsets);
    buffer_printf(&pruned, SYMBOL_TABLE_MAGIC " %d\np stacks\n", SYMBOL_TABLE_VERSION);
    append_rows(&pruned, &table, &offsets);
    buffer_append_string(&pruned, "end\n");
    VECTOR_FREE(&offsets);
    *text = buffer_take(&pruned);
    return NULL;
}
