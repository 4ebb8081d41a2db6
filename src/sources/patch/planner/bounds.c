#include "sources/patch/planner/bounds.h"

static bool is_own_code(const struct elf_image *image, uint32_t address)
{
    const struct image_range *segment = image_range_at(&image->segments, address);

    return segment && segment->is_code && !image_range_at(&image->linkage_tables, address);
}

static int compare_functions(const void *left, const void *right)
{
    const struct surveyed_function *a = left, *b = right;

    return COMPARE(a->code.address, b->code.address);
}

/* Frees `added`. */
static void add_all(struct code_survey *survey, surveyed_function_vector *added)
{
    VECTOR_FOR_EACH(function, added)
        *VECTOR_ADD(&survey->functions) = *function;
    if (added->count)
        qsort(survey->functions.items, survey->functions.count, sizeof *added->items,
              compare_functions);
    VECTOR_FREE(added);
}

static void add_described_functions(struct code_survey *survey)
{
    surveyed_function_vector added = {0};
    described_code_vector described = {0};

    frames_list(survey->image, &described);
    VECTOR_FOR_EACH(code, &described) {
        if (!is_own_code(survey->image, code->address) || survey->marks[code->address] & MARK_START)
            continue;
        mark(survey, code->address, MARK_START);
        *VECTOR_ADD(&added) =
            (struct surveyed_function){*code, .is_fragment = code->start == START_IN_FRAME};
    }
    VECTOR_FREE(&described);
    add_all(survey, &added);
}

/* Gives the address after any nops, or that of a known function if it comes first. */
static uint32_t skip_nops(const struct code_survey *survey, uint32_t address)
{
    const struct image_range *segment = image_range_at(&survey->image->segments, address);
    struct image_range rest =
        range_of(survey->image, address, segment->address + segment->size - address);
    struct machine_instruction instruction;

    while (!function_at(survey, rest.address) &&
           machine_decode(&rest, &(struct frame_top){.base = -1}, &instruction) &&
           (instruction.flow == FLOW_NOTHING || machine_landing_size(&rest)))
        step_over(&rest, instruction.size);
    return rest.address;
}

/* Some releases of gcc start the unwind rules after the nops of -fpatchable-function-entry. */
static bool extend_described(struct code_survey *survey, const struct image_symbol *symbol)
{
    struct surveyed_function *function = function_at(survey, skip_nops(survey, symbol->address));

    if (!function || function->code.address - symbol->address >= symbol->size)
        return false;
    survey->marks[function->code.address] &= ~MARK_START;
    function->code.size += function->code.address - symbol->address;
    function->code.address = symbol->address;
    return true;
}

static void add_named_functions(struct code_survey *survey)
{
    surveyed_function_vector added = {0};

    VECTOR_FOR_EACH(symbol, &survey->image->functions) {
        mark(survey, symbol->address, MARK_REACHED);
        if (!symbol->size || !is_own_code(survey->image, symbol->address) ||
            survey->marks[symbol->address] & MARK_START || function_at(survey, symbol->address))
            continue;
        mark(survey, symbol->address, MARK_START);
        if (!extend_described(survey, symbol))
            VECTOR_ADD(&added)->code =
                (struct described_code){symbol->address, symbol->size, .start = START_CALLED};
    }
    add_all(survey, &added);
    VECTOR_FOR_EACH(symbol, &survey->image->functions) {
        struct surveyed_function *function = function_at(survey, symbol->address);

        if (function && function->code.address == symbol->address) {
            function->is_named = true;
            function->is_global |= symbol->is_global;
            function->is_fragment |= strstr(symbol->name, ".cold") != NULL;
        }
    }
}

/* Where nothing else tells of a function, only its run of nops is known, and that is enough. */
static void add_patchable_functions(struct code_survey *survey)
{
    const struct elf_image *image = survey->image;
    surveyed_function_vector added = {0};

    VECTOR_FOR_EACH(entry, &image->patchable_entries) {
        if (!is_own_code(image, *entry))
            continue;

        const uint32_t end = skip_nops(survey, *entry);
        const struct surveyed_function *known = function_at(survey, end);
        mark(survey, known ? known->code.address : *entry, MARK_PATCHABLE | MARK_START);
        if (!known && end > *entry)
            VECTOR_ADD(&added)->code =
                (struct described_code){*entry, end - *entry, .start = START_CALLED};
    }
    add_all(survey, &added);
}

void find_functions(struct code_survey *survey)
{
    add_described_functions(survey);
    add_named_functions(survey);
    add_patchable_functions(survey);
}
