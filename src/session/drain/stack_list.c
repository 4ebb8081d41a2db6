#include "session/drain/stack_list.h"

#include "base/buffer.h"
#include "ctf/folder_names.h"

#include <inttypes.h>

enum {
    /* Each is a writer that was stopped within a few instructions, so more mean tampering. */
    MOST_UNPUBLISHED = 4096,
    /* A relay takes this much at once. */
    PIECE_SIZE = 256 << 10,
};

struct list_piece {
    struct buffer text;
    struct stack_entry last; /* stack, with which the next may share fields */
};

/* There may be millions, for which printf() would keep the drain from its rings. */
static char *put_hex(char *out, uint64_t number, char after)
{
    for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[number >> shift & 0xf];
    *out++ = after;
    return out;
}

static void put_file(struct buffer *text, const struct stack_table *table,
                     const struct stack_entry *entry)
{
    AUTO_FREE char *description = copy_bytes(&table->memory->text[entry->file], entry->offset);

    for (char *at = description; (at = strchr(at, '\n'));)
        *at = '?';
    buffer_printf(text, "file %" PRIx64 " %s\n", entry->number, description);
}

static void put_stack(struct list_piece *piece, const struct stack_entry *entry)
{
    char line[4 * sizeof "0123456789abcdef"], *out = put_hex(line, entry->number, ' ');
    const struct stack_entry *last = &piece->last;

    out = last->number && entry->caller == last->number ? stpcpy(out, "- ")
                                                        : put_hex(out, entry->caller, ' ');
    out = last->number && entry->file == last->file ? stpcpy(out, "- ")
                                                    : put_hex(out, entry->file, ' ');
    buffer_append(&piece->text, line, put_hex(out, entry->offset, '\n') - line);
    piece->last = *entry;
}

static bool put_entry(struct list_piece *piece, const struct stack_table *table, uint32_t index)
{
    struct stack_entry entry;

    if (!stack_table_read(table, index, &entry))
        return false;
    /* Its first newline ends a line that a killed tracer may have left unfinished. */
    if (!piece->text.size)
        buffer_append_string(&piece->text, "\n" CTF_STACK_LIST_HEADING "\n");
    if (entry.caller == STACK_TABLE_FULL)
        put_file(&piece->text, table, &entry);
    else
        put_stack(piece, &entry);
    return true;
}

static struct error *store_piece(struct stack_list *list, uint32_t count,
                                 struct trace_writer *trace, const struct drain_output *output)
{
    __typeof__(list->unpublished) unpublished = {0};
    struct list_piece piece = {0};
    uint32_t next = list->next;

    VECTOR_FOR_EACH(index, &list->unpublished) {
        if (!put_entry(&piece, &list->table, *index))
            *VECTOR_ADD(&unpublished) = *index;
    }
    for (; next < count && piece.text.size < PIECE_SIZE; next++) {
        if (!put_entry(&piece, &list->table, next) && unpublished.count < MOST_UNPUBLISHED)
            *VECTOR_ADD(&unpublished) = next;
    }

    struct error *error = piece.text.size ? trace_append(trace, output, CTF_STACK_LIST,
                                                         piece.text.data, piece.text.size)
                                          : NULL;
    buffer_free(&piece.text);
    if (error) {
        VECTOR_FREE(&unpublished);
        return error;
    }
    VECTOR_FREE(&list->unpublished);
    list->unpublished = unpublished;
    list->next = next;
    return NULL;
}

struct error *stack_list_store(struct stack_list *list, struct trace_writer *trace,
                               const struct drain_output *output)
{
    if (!list->table.memory)
        return NULL;
    if (list->epoch != output->epoch) {
        list->epoch = output->epoch;
        list->next = list->unpublished.count = 0;
    }

    const uint32_t count = stack_table_count(&list->table);
    do {
        TRY(store_piece(list, count, trace, output));
    } while (list->next < count);
    return NULL;
}

void stack_list_free(struct stack_list *list)
{
    VECTOR_FREE(&list->unpublished);
}
