#include "sources/patch/planner/frames.h"

#include "shared/unwind/frame_row.h"
#include "sources/patch/planner/instruction.h"

struct frame_listing {
    const struct elf_image *image;
    struct unwind_tables tables;
    described_code_vector *list;
};

static struct unwind_tables tables_of(const struct elf_image *image)
{
    const struct image_range *segment =
        image->frame_index ? image_range_at(&image->segments, image->frame_index) : NULL;

    if (!segment)
        return (struct unwind_tables){0};
    return (struct unwind_tables){segment->bytes, segment->address, segment->size,
                                  image->frame_index, .link_address = image->base};
}

static struct frame_top top_of(uint64_t address, const struct frame_row *row)
{
    const struct recovery *top = &row->columns[COLUMN_TOP];

    return (struct frame_top){address, top->kind == RECOVER_IN_REGISTER ? top->number : -1,
                              top->value};
}

static bool judge_start(void *start, uint64_t address, const struct frame_row *row)
{
    const struct frame_top top = top_of(address, row);
    const enum recovery_kind of_return = row->columns[COLUMN_RETURN].kind;
    bool has_saved = row->has_other_rules || (!machine_call_size && of_return != RECOVER_UNCHANGED);

    for (size_t column = COLUMN_RETURN + 1; column < COLUMN_COUNT; column++)
        has_saved |= row->columns[column].kind != RECOVER_UNCHANGED;
    if (row->is_signal_frame || of_return == RECOVER_UNDEFINED)
        *(enum code_start *)start = START_OF_STACK;
    else if (!has_saved && top.base == machine_stack_pointer && top.offset == machine_call_size)
        *(enum code_start *)start = START_CALLED;
    return false;
}

static void list_function(void *context, const struct frame_function *function)
{
    struct frame_listing *listing = context;
    struct described_code code = {function->offset, function->size, START_IN_FRAME,
                                  function->entry};

    if (image_bytes(listing->image, function->offset, function->size) &&
        frame_rows_each(&listing->tables, function->entry, judge_start, &code.start))
        *VECTOR_ADD(listing->list) = code;
}

void frames_list(const struct elf_image *image, described_code_vector *list)
{
    struct frame_listing listing = {image, tables_of(image), list};

    frame_functions_each(&listing.tables, list_function, &listing);
}

static bool add_top(void *tops, uint64_t address, const struct frame_row *row)
{
    *VECTOR_ADD((frame_top_vector *)tops) = top_of(address, row);
    return true;
}

bool frames_read_tops(const struct elf_image *image, const struct described_code *code,
                      frame_top_vector *tops)
{
    const struct unwind_tables tables = tables_of(image);

    return frame_rows_each(&tables, code->rules, add_top, tops);
}
