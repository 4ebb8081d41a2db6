/* The layouts are those that Go's runtime calls pcHeader, functab and _func. */
#include "shared/go_table.h"

#include "shared/unwind/bytes.h"

#define MAGIC_OF_1_18 UINT32_C(0xfffffff0)
#define MAGIC_OF_1_20 UINT32_C(0xfffffff1)

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_STACK_POINTER = 2,
    NAME_AT = 4,
    FRAME_SIZES_AT = 16,
    FLAGS_AT_IN_1_18 = 37,
    FLAGS_AT_IN_1_20 = 41,
};

struct go_header {
    uint32_t magic;
    uint16_t zero;
    uint8_t instruction_size, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, values, functions;
};

static bool is_header(const struct go_header *header, size_t size)
{
    return (header->magic == MAGIC_OF_1_18 || header->magic == MAGIC_OF_1_20) && !header->zero &&
           header->pointer_size == 8 && header->instruction_size &&
           header->names >= sizeof *header && header->names < header->values &&
           header->values < header->functions && header->functions < size &&
           header->function_count < (size - header->functions) / 8;
}

bool go_table_open(const uint8_t *bytes, size_t size, uint64_t link_address, uint64_t text,
                   struct go_table *table)
{
    struct go_header header;

    for (size_t at = 0; at + sizeof header < size; at += 8) {
        memcpy(&header, bytes + at, sizeof header);
        if (!is_header(&header, size - at))
            continue;
        *table = (struct go_table){
            .bytes = bytes + at,
            .size = size - at,
            /* Some linkers leave the address for the loader to fill in. */
            .text = header.text ? header.text - link_address : text,
            .function_count = header.function_count,
            .names = header.names,
            .values = header.values,
            .functions = header.functions,
            .instruction_size = header.instruction_size,
            .flags_at = header.magic == MAGIC_OF_1_18 ? FLAGS_AT_IN_1_18 : FLAGS_AT_IN_1_20,
        };
        return true;
    }
    return false;
}

static struct dwarf_bytes bytes_at(const struct go_table *table, uint64_t place)
{
    struct dwarf_bytes bytes = {table->bytes, table->bytes + table->size, false};

    dwarf_skip(&bytes, place);
    return bytes;
}

static uint32_t word_at(const struct go_table *table, uint64_t place)
{
    struct dwarf_bytes bytes = bytes_at(table, place);

    return DWARF_READ(uint32_t, &bytes);
}

/* One more row than there are functions tells where the last ends. */
static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    return table->text + word_at(table, table->functions + 8 * index);
}

bool go_function_at(const struct go_table *table, uint64_t index, struct go_function *function)
{
    const uint64_t entry = table->functions + word_at(table, table->functions + 8 * index + 4);
    const struct dwarf_bytes name = bytes_at(table, table->names + word_at(table, entry + NAME_AT));
    struct dwarf_bytes rest = bytes_at(table, entry + table->flags_at);
    const uint8_t flags = DWARF_READ(uint8_t, &rest);

    *function = (struct go_function){
        .offset = start_of(table, index),
        .size = (uint32_t)(start_of(table, index + 1) - start_of(table, index)),
        .name = (const char *)name.at,
        .is_outermost = flags & FLAG_TOP_FRAME,
        .switches_stack = flags & FLAG_WRITES_STACK_POINTER,
        .frame_sizes = word_at(table, entry + FRAME_SIZES_AT),
    };
    return !rest.has_failed && memchr(name.at, 0, name.end - name.at);
}

bool go_function_find(const struct go_table *table, uint64_t offset, struct go_function *function)
{
    uint64_t low = 0, high = table->function_count;

    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;

        if (start_of(table, middle) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && go_function_at(table, low - 1, function) &&
           offset - function->offset < function->size;
}

/* Pairs of a change of the value, with its sign in the lowest bit, and how far that holds. */
int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t offset)
{
    struct dwarf_bytes bytes = bytes_at(table, table->values + function->frame_sizes);
    uint32_t size = UINT32_MAX;

    for (uint64_t end = function->offset; function->frame_sizes && !bytes.has_failed;) {
        const uint32_t change = dwarf_leb128(&bytes, false);

        if (!change && end > function->offset)
            break;
        size += change & 1 ? ~(change >> 1) : change >> 1;
        end += dwarf_leb128(&bytes, false) * table->instruction_size;
        if (offset < end)
            return (int32_t)size;
    }
    return -1;
}
