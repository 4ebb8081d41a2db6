#include "sources/patch/planner/survey.h"

#include "base/glob.h"
#include "base/starts_with.h"
#include "sources/patch/planner/bounds.h"

/* A tail call of one of these would hand it a return point in place of its caller. */
static const char *const know_their_caller[] = {
    "dlopen",      "dlmopen", "dlsym", "dlvsym",  "dl_iterate_phdr", "*setjmp",    "getcontext",
    "swapcontext", "*vfork",  "clone", "__clone", "*mcount",         "__fentry__", NULL,
};

/* These are no calls in the source, or they would stand between a tracer and its caller. */
static const char *const plumbing[] = {
    "__libc_start_main",
    "__gmon_start__",
    "__cxa_finalize",
    "__tls_get_addr",
    "_Unwind_*",
    "sillage_*",
    "lttng_ust_*",
    "__cyg_profile_*",
    "__asan_*",
    "__tsan_*",
    "__msan_*",
    "__ubsan_*",
    "__sanitizer_*",
    "backtrace",
    "unw_*",
    "_Ux86_64_*",
    "_Uaarch64_*",
    "_UL*",
    NULL,
};

static bool is_among(const char *const *patterns, const char *name)
{
    for (; *patterns; patterns++)
        if (glob_matches(*patterns, name, strlen(name)))
            return true;
    return false;
}

bool import_may_be_wrapped(const char *name)
{
    return !is_among(know_their_caller, name) && !is_among(plumbing, name);
}

/* Gives the slot, if the instruction goes to an import through one. */
static uint32_t note_import_site(struct code_survey *survey, const struct image_range *code,
                                 const struct machine_instruction *instruction)
{
    struct planned_site site = {.address = code->address};
    const uint32_t slot = machine_slot_used(code, instruction, &site);
    const uint64_t number = slot ? map_get(&survey->imports_by_address, slot) : 0;

    if (!number)
        return 0;
    site.function = number - 1;
    memcpy(site.old_bytes, code->bytes, site.size);
    *VECTOR_ADD(&survey->import_sites) = site;
    return slot;
}

static void scan_linkage_table(struct code_survey *survey, struct image_range code)
{
    struct machine_instruction instruction;

    for (uint32_t entry = code.address;
         machine_decode(&code, &(struct frame_top){.base = -1}, &instruction);) {
        const uint32_t slot = note_import_site(survey, &code, &instruction);
        const bool is_landing = machine_landing_size(&code);

        if (slot)
            map_set(&survey->imports_by_address, entry, map_get(&survey->imports_by_address, slot));
        step_over(&code, instruction.size);
        entry = is_landing ? entry : code.address;
    }
}

static void refuse(struct surveyed_function *function, enum patch_refusal refusal)
{
    function->refusal = function->refusal ?: refusal;
}

static void note_target(struct code_survey *survey, struct surveyed_function *function,
                        uint32_t target, enum control_flow flow)
{
    const struct described_code *code = &function->code;

    mark(survey, target, MARK_REACHED);
    if (flow == FLOW_CALL) {
        mark(survey, target, MARK_CALLED);
        /* A retpoline does this. */
        if (target != code->address && contains(function, target))
            refuse(function, REFUSAL_KNOWS_CALLER);
    } else if (!contains(function, target)) {
        mark(survey, target, flow == FLOW_JUMP ? MARK_JUMPED_TO : MARK_BRANCHED_TO);
        *VECTOR_ADD(&survey->jumps) =
            (struct outward_jump){function - survey->functions.items, target};
    } else if (target - code->address < 2 * machine_jump_size) {
        const struct image_range whole = range_of(survey->image, code->address, code->size);

        /* Each turn of the loop would count as a call. */
        if (target <= code->address + machine_landing_size(&whole))
            refuse(function, REFUSAL_JUMPED_INTO);
    }
}

/* The wrapper does not save these, and a caller may rely on its callee leaving them alone. */
static void spare_scalable_vectors(struct code_survey *survey, struct surveyed_function *function)
{
    struct image_range code = range_of(survey->image, function->code.address, function->code.size);
    struct machine_instruction instruction;

    function->refusal = REFUSAL_SCALABLE_VECTORS;
    for (; machine_decode(&code, NULL, &instruction); step_over(&code, instruction.size))
        if (instruction.target)
            mark(survey, instruction.target, MARK_SCALABLE_CALLER);
}

static bool is_hook(const struct code_survey *survey, uint32_t target)
{
    const uint64_t import = target ? map_get(&survey->imports_by_address, target) : 0;

    return import && starts_with(survey->image->imports.items[import - 1].name, "__cyg_profile_");
}

static void scan_function(struct code_survey *survey, struct surveyed_function *function,
                          frame_top_vector *tops)
{
    const size_t number = function - survey->functions.items, tables = survey->tables.count;
    struct image_range code = range_of(survey->image, function->code.address, function->code.size);
    struct machine_instruction instruction;
    bool uses_return_address = false, jumps_indirectly = false, uses_scalable_vectors = false;

    tops->count = 0;
    if (!function->code.rules || !frames_read_tops(survey->image, &function->code, tops)) {
        tops->count = 0;
        *VECTOR_ADD(tops) =
            (struct frame_top){code.address, machine_stack_pointer, machine_call_size};
        *VECTOR_ADD(tops) = (struct frame_top){code.address + 1, -1, 0};
    }
    for (const struct frame_top *top = tops->items; code.size; step_over(&code, instruction.size)) {
        while (top + 1 < tops->items + tops->count && top[1].address <= code.address)
            top++;
        if (!machine_decode(&code, top, &instruction)) {
            refuse(function, REFUSAL_UNDECODABLE);
            break;
        }
        uses_return_address |= instruction.uses_return_address;
        function->uses_red_zone |= instruction.uses_red_zone;
        uses_scalable_vectors |= instruction.uses_scalable_vectors;
        if (instruction.target) {
            note_target(survey, function, instruction.target, instruction.flow);
            function->calls_hooks |= survey->has_hooks && is_hook(survey, instruction.target);
        } else if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP) {
            const uint32_t slot = note_import_site(survey, &code, &instruction);

            if (slot && instruction.flow == FLOW_JUMP)
                *VECTOR_ADD(&survey->jumps) = (struct outward_jump){number, slot};
            function->calls_hooks |= survey->has_hooks && is_hook(survey, slot);
            jumps_indirectly |= !slot && instruction.flow == FLOW_JUMP;
        } else if (instruction.operand) {
            mark(survey, instruction.operand, MARK_OPERAND | MARK_REACHED);
            *VECTOR_ADD(&survey->tables) = (struct outward_jump){number, instruction.operand};
        }
    }
    if (uses_return_address && !function->calls_hooks)
        refuse(function, REFUSAL_KNOWS_CALLER);
    if (!jumps_indirectly)
        survey->tables.count = tables;
    if (uses_scalable_vectors)
        spare_scalable_vectors(survey, function);
}

/* A `switch` has distances from its table's start. They end where other data begins. */
static void follow_table(struct code_survey *survey, const struct outward_jump *table)
{
    const uint8_t *bytes;
    int32_t distance;

    for (uint32_t at = table->target; (bytes = image_bytes(survey->image, at, sizeof distance)) &&
                                      (at == table->target || !(survey->marks[at] & MARK_OPERAND));
         at += sizeof distance) {
        memcpy(&distance, bytes, sizeof distance);

        const uint32_t target = table->target + distance;
        if (!function_at(survey, target) || function_at(survey, at))
            return;
        note_target(survey, &survey->functions.items[table->function], target, FLOW_BRANCH);
    }
}

static void follow_pointers(struct code_survey *survey, const struct image_range *table)
{
    uint64_t pointer;

    for (size_t at = -table->address % sizeof pointer; at + sizeof pointer <= table->size;
         at += sizeof pointer) {
        memcpy(&pointer, table->bytes + at, sizeof pointer);
        mark(survey, pointer - survey->image->base, MARK_REACHED);
    }
}

static bool is_surely_whole(const struct code_survey *survey,
                            const struct surveyed_function *function)
{
    return function->is_named ||
           survey->marks[function->code.address] & (MARK_CALLED | MARK_PATCHABLE);
}

/* The cold part of a function that has no frame starts just as a function does. */
static void find_fragments(struct code_survey *survey)
{
    VECTOR_FOR_EACH(function, &survey->functions) {
        const uint8_t marks = survey->marks[function->code.address];

        if (!is_surely_whole(survey, function))
            function->is_fragment |=
                marks & MARK_BRANCHED_TO || (marks & MARK_JUMPED_TO && function->uses_red_zone);
    }
    VECTOR_FOR_EACH(jump, &survey->jumps) {
        struct surveyed_function *from = &survey->functions.items[jump->function];
        const struct surveyed_function *to = function_at(survey, jump->target);

        if (to && !to->is_fragment && to->code.address != jump->target &&
            !is_surely_whole(survey, from))
            from->is_fragment = true;
    }
}

static bool knows_its_caller(const struct code_survey *survey, uint32_t target)
{
    const struct surveyed_function *function = function_at(survey, target);
    const uint64_t import = map_get(&survey->imports_by_address, target);

    if (import)
        return is_among(know_their_caller, survey->image->imports.items[import - 1].name);
    return function && (function->refusal == REFUSAL_KNOWS_CALLER || function->calls_hooks);
}

/* A function that is jumped to sees the return address of the one that jumped. */
static void follow_tail_calls(struct code_survey *survey)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        VECTOR_FOR_EACH(jump, &survey->jumps) {
            struct surveyed_function *from = &survey->functions.items[jump->function];

            if (from->refusal != REFUSAL_KNOWS_CALLER && !from->calls_hooks &&
                knows_its_caller(survey, jump->target)) {
                from->refusal = REFUSAL_KNOWS_CALLER;
                has_changed = true;
            }
        }
    }
}

void survey_make(const struct elf_image *image, struct code_survey *survey)
{
    frame_top_vector tops = {0};

    *survey = (struct code_survey){.image = image, .marks = allocate(image->size + 1, 1)};
    VECTOR_FOR_EACH(import, &image->imports) {
        map_set(&survey->imports_by_address, import->slot, import - image->imports.items + 1);
        survey->has_hooks |= is_hook(survey, import->slot);
    }
    find_functions(survey);
    VECTOR_FOR_EACH(table, &image->linkage_tables)
        scan_linkage_table(survey, *table);
    VECTOR_FOR_EACH(function, &survey->functions)
        scan_function(survey, function, &tops);
    VECTOR_FOR_EACH(table, &survey->tables)
        follow_table(survey, table);
    VECTOR_FOR_EACH(table, &image->pointer_tables)
        follow_pointers(survey, table);
    find_fragments(survey);
    follow_tail_calls(survey);
    VECTOR_FREE(&tops);
}

void survey_free(struct code_survey *survey)
{
    free(survey->marks);
    VECTOR_FREE(&survey->functions);
    VECTOR_FREE(&survey->import_sites);
    VECTOR_FREE(&survey->jumps);
    VECTOR_FREE(&survey->tables);
    map_free(&survey->imports_by_address);
}
