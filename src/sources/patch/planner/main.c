/*
 * sillage-plan <MODULE >PLAN
 *
 * Writes the plan for patching an ELF file. If it fails, it prints the cause
 * instead. It is a program of its own so that `sillage` neither loads a decoder at each start nor
 * ends on a damaged file.
 */
#include "base/buffer.h"
#include "base/sorted.h"
#include "sources/patch/planner/survey.h"

#include <stdio.h>

enum {
    MOST_STEPS_TO_RETURN = 64
};

struct plan_draft {
    const struct code_survey *survey;
    VECTOR(struct planned_function) functions;
    VECTOR(struct planned_site) sites;
    struct buffer text;
    struct map numbers_by_slot; /* of the imports among the functions, from 1 */
};

static uint32_t add_text(struct plan_draft *draft, const char *text)
{
    const size_t offset = draft->text.size;

    buffer_append(&draft->text, text, strlen(text) + 1);
    return offset;
}

/* The nops and traps that align the next function, as far as a jump could need them. */
static uint32_t padding_after(const struct code_survey *survey, uint32_t end)
{
    const struct image_range *segment = image_range_at(&survey->image->segments, end);
    struct machine_instruction instruction;
    uint32_t at = end;

    while (segment && at - end < machine_jump_size && !(survey->marks[at] & MARK_START)) {
        const uint32_t offset = at - segment->address;
        const struct image_range rest = {at, segment->size - offset, segment->bytes + offset, true};

        if (!machine_decode(&rest, &(struct frame_top){.base = -1}, &instruction) ||
            (instruction.flow != FLOW_NOTHING && *rest.bytes != 0xcc))
            break;
        at += instruction.size;
    }
    return at - end;
}

/* With no unwind rules, nothing else says that a return address is where it should be. */
static bool is_known_to_be_called(const struct code_survey *survey,
                                  const struct surveyed_function *found)
{
    return found->code.rules || found->is_global ||
           survey->marks[found->code.address] & (MARK_CALLED | MARK_PATCHABLE);
}

/* The site comes after `prologue` bytes of the code. */
static enum patch_refusal plan_site(const struct code_survey *survey,
                                    const struct image_range *code, uint32_t prologue,
                                    struct planned_function *function, struct planned_site *site)
{
    const uint32_t padding = code->size < prologue + machine_jump_size
                                 ? padding_after(survey, code->address + code->size)
                                 : 0;

    *function = (struct planned_function){.address = function->address};
    *site = (struct planned_site){code->address + prologue, site->function, machine_jump_size,
                                  .is_in_frame = prologue != 0};

    const enum patch_refusal refusal = machine_move(code, padding, function, site);
    if (refusal)
        return refusal;
    for (uint32_t at = 1; at < prologue + machine_jump_size; at++)
        if (survey->marks[code->address + at] & (MARK_REACHED | MARK_START))
            return REFUSAL_JUMPED_INTO;
    memcpy(site->old_bytes, code->bytes + prologue, site->size);
    return REFUSAL_NONE;
}

static enum patch_refusal plan_entry(const struct code_survey *survey,
                                     const struct surveyed_function *found,
                                     struct planned_function *function, struct planned_site *site)
{
    const struct described_code *whole = &found->code;
    const uint8_t *bytes = image_bytes(survey->image, whole->address, whole->size);
    const uint32_t kept =
        machine_landing_size(&(struct image_range){whole->address, whole->size, bytes, true});
    const struct image_range code = {whole->address + kept, whole->size - kept, bytes + kept, true};
    const uint32_t prologue = machine_bare_prologue_size(&code);

    if (!is_known_to_be_called(survey, found))
        return REFUSAL_NOT_CALLED;
    if (survey->marks[whole->address] & MARK_SCALABLE_CALLER)
        return REFUSAL_SCALABLE_VECTORS;
    if (found->refusal || (prologue && !plan_site(survey, &code, prologue, function, site)))
        return found->refusal;
    return plan_site(survey, &code, 0, function, site);
}

static bool decode_at(const struct code_survey *survey, const struct described_code *whole,
                      uint32_t address, struct machine_instruction *instruction)
{
    const uint32_t size = whole->address + whole->size - address;

    return address - whole->address < whole->size &&
           machine_decode(&(struct image_range){address, size,
                                                image_bytes(survey->image, address, size), true},
                          &(struct frame_top){.base = -1}, instruction);
}

/* Whether some way from there returns with no call. `*steps` bounds the search. */
static bool leads_to_return(const struct code_survey *survey, const struct described_code *whole,
                            uint32_t address, int *steps)
{
    struct machine_instruction instruction;

    while (--*steps > 0 && decode_at(survey, whole, address, &instruction) &&
           instruction.flow != FLOW_CALL) {
        if (instruction.flow == FLOW_STOP ||
            (instruction.flow == FLOW_BRANCH &&
             leads_to_return(survey, whole, instruction.target, steps)))
            return true;
        address = instruction.flow == FLOW_JUMP ? instruction.target : address + instruction.size;
    }
    return false;
}

/* The exit's hook is also called as an exception passes, and the two must be told apart. */
static void plan_ways_out(struct plan_draft *draft, const struct described_code *whole)
{
    struct machine_instruction instruction;

    for (uint32_t address = whole->address;
         decode_at(draft->survey, whole, address, &instruction);) {
        address += instruction.size;
        if (instruction.flow == FLOW_CALL &&
            leads_to_return(draft->survey, whole, address, &(int){MOST_STEPS_TO_RETURN}))
            *VECTOR_ADD(&draft->functions) = (struct planned_function){address, .is_way_out = true};
    }
}

static void plan_own_functions(struct plan_draft *draft)
{
    VECTOR_FOR_EACH(found, &draft->survey->functions) {
        if (found->is_fragment || found->code.start != START_CALLED ||
            found->code.address == draft->survey->image->entry)
            continue;

        struct planned_site site = {.function = draft->functions.count};
        struct planned_function *function = VECTOR_ADD(&draft->functions);

        function->address = found->code.address;
        function->refusal = plan_entry(draft->survey, found, function, &site);
        function->calls_hooks = found->calls_hooks;
        if (!function->refusal)
            *VECTOR_ADD(&draft->sites) = site;
        if (!function->refusal && found->calls_hooks)
            plan_ways_out(draft, &found->code);
    }
}

static void plan_imports(struct plan_draft *draft)
{
    const struct code_survey *survey = draft->survey;

    VECTOR_FOR_EACH(site, &survey->import_sites) {
        const struct image_import *import = &survey->image->imports.items[site->function];

        if (!map_get(&draft->numbers_by_slot, import->slot)) {
            if (!import_may_be_wrapped(import->name) ||
                survey->marks[site->address] & MARK_SCALABLE_CALLER)
                continue;

            struct planned_function *function = VECTOR_ADD(&draft->functions);
            function->address = import->slot;
            function->name = add_text(draft, import->name);
            function->library = add_text(draft, import->library);
            machine_reach_import(site, function);
            map_set(&draft->numbers_by_slot, import->slot, draft->functions.count);
        }

        struct planned_site *added = VECTOR_ADD(&draft->sites);
        *added = *site;
        added->function = map_get(&draft->numbers_by_slot, import->slot) - 1;
    }
}

/* A call of an import may be among the instructions that a function's own site displaces. */
static void divert_moved_imports(struct plan_draft *draft, struct planned_function *function)
{
    for (struct patch_fixup *fixup = function->fixups; fixup < function->fixups + PATCH_MOST_FIXUPS;
         fixup++) {
        const uint64_t number = map_get(&draft->numbers_by_slot, fixup->target);

        if (number && fixup->kind == FIXUP_RELATIVE_32 && fixup->at >= 2 &&
            memcmp(function->code + fixup->at - 2, "\xff\x25", 2) == 0)
            *fixup = (struct patch_fixup){number - 1, FIXUP_IMPORT, fixup->at};
    }
}

/* Of two at one address, the function's own comes first. */
static int compare_sites(const void *left, const void *right)
{
    const struct planned_site *a = left, *b = right;

    return COMPARE(a->address, b->address) ?: COMPARE(a->function, b->function);
}

static void write_draft(const struct plan_draft *draft, struct patch_plan *plan)
{
    AUTO_BUFFER struct buffer body = {0};

    VECTOR_FOR_EACH(function, &draft->functions)
        buffer_append(&body, function, sizeof *function);
    VECTOR_FOR_EACH(site, &draft->sites)
        buffer_append(&body, site, sizeof *site);
    buffer_append(&body, draft->text.data, draft->text.size);
    plan->function_count = draft->functions.count;
    plan->site_count = draft->sites.count;
    plan->text_size = draft->text.size;
    plan->checksum = hash_bytes(body.data, body.size);
    fwrite(plan, sizeof *plan, 1, stdout);
    fwrite(body.data, 1, body.size, stdout);
}

static void write_plan(const struct elf_image *image)
{
    struct code_survey survey = {0};
    struct plan_draft draft = {.survey = &survey};
    struct patch_plan plan = {PATCH_PLAN_VERSION, .base = image->base,
                              .fingerprint = image->fingerprint};

    add_text(&draft, "");
    if (image->runtime)
        plan.runtime = add_text(&draft, image->runtime);
    else
        survey_make(image, &survey);
    plan_own_functions(&draft);
    plan_imports(&draft);
    VECTOR_FOR_EACH(function, &draft.functions)
        if (!function->name)
            divert_moved_imports(&draft, function);
    if (draft.sites.count)
        qsort(draft.sites.items, draft.sites.count, sizeof *draft.sites.items, compare_sites);
    write_draft(&draft, &plan);
    VECTOR_FREE(&draft.functions);
    VECTOR_FREE(&draft.sites);
    buffer_free(&draft.text);
    map_free(&draft.numbers_by_slot);
    survey_free(&survey);
}

int main(void)
{
    __attribute__((cleanup(image_free))) struct elf_image image = {0};
    AUTO(error_free) struct error *error = image_read(STDIN_FILENO, &image);

    if (error)
        fputs(error->cause, stdout);
    else
        write_plan(&image);
    return fflush(stdout) != 0 || ferror(stdout) || error;
}
