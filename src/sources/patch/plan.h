/*
 * The plan for patching one executable or library. `sillage-plan` makes it from the file, the
 * recorder caches it, and the program carries out the part that is chosen. So the program needs
 * no decoder. An address here counts from the module's first loaded segment.
 */
#pragma once

#include "base/hash.h"
#include "sources/patch/site_list.h"

#include <link.h>
#include <stdbool.h>

/* Raise it with any change to the format or to the planner, which outdates cached plans. */
#define PATCH_PLAN_VERSION 6

enum {
    PATCH_CODE_SIZE = 32,
    PATCH_MOST_FIXUPS = 4,
};

/* Why a function is left alone. */
enum patch_refusal {
    REFUSAL_NONE,
    REFUSAL_TOO_SHORT,
    REFUSAL_JUMPED_INTO,
    REFUSAL_IMMOVABLE,
    REFUSAL_UNDECODABLE,
    REFUSAL_KNOWS_CALLER,
    REFUSAL_NOT_CALLED,
    REFUSAL_SCALABLE_VECTORS,
    /* Only the program can tell these. */
    REFUSAL_CHANGED,
    REFUSAL_SHADOW_STACK,
    REFUSAL_COUNT,
};

enum fixup_kind {
    FIXUP_NONE,
    FIXUP_RELATIVE_32, /* adds the target's distance from the field's end */
    FIXUP_BRANCH_26,   /* arm64's `b` */
    FIXUP_ABSOLUTE_64,
    /* The field ends `jmp *slot(%rip)`. The target is the number of that slot's function. */
    FIXUP_IMPORT,
};

struct patch_fixup {
    uint32_t target;
    uint16_t kind, at;
};

/* One of the module's own, or an import, whose address is that of its slot in the offset table. */
struct planned_function {
    uint32_t address;
    uint32_t name, library; /* of an import, as offsets in the plan's text; else 0 */
    uint8_t refusal;
    uint8_t calls_hooks;
    uint8_t is_way_out; /* no function, but the end of a hooked one's last call before it returns */
    uint8_t forges_return; /* a moved call returns to its old place, which a shadow stack forbids */
    uint8_t code[PATCH_CODE_SIZE]; /* the displaced instructions, and a jump to the rest */
    struct patch_fixup fixups[PATCH_MOST_FIXUPS];
};

/* Where control is diverted to a function's stub. An import may have many. */
struct planned_site {
    uint32_t address, function;
    uint8_t size;
    uint8_t is_call;
    uint8_t is_in_frame; /* it follows `push %rbp; mov %rsp, %rbp`, which the stub takes back */
    uint8_t old_bytes[PATCH_MOST_BYTES], moved_offsets[PATCH_MOST_BYTES];
};

/* It is followed by the functions, the sites in order of address, and the text. */
struct patch_plan {
    uint32_t version;
    uint32_t function_count, site_count, text_size;
    uint32_t runtime; /* in the text: the kind of code for which all of it is left alone, or 0 */
    uint64_t base;    /* the file's own address of its first segment */
    uint64_t fingerprint;
    uint64_t checksum; /* of what follows */
};

static inline struct planned_function *plan_functions(const struct patch_plan *plan)
{
    return (struct planned_function *)(plan + 1);
}

static inline struct planned_site *plan_sites(const struct patch_plan *plan)
{
    return (struct planned_site *)(plan_functions(plan) + plan->function_count);
}

static inline const char *plan_text(const struct patch_plan *plan, uint32_t offset)
{
    return (const char *)(plan_sites(plan) + plan->site_count) + offset;
}

static inline size_t plan_size(const struct patch_plan *plan)
{
    return plan_text(plan, plan->text_size) - (const char *)plan;
}

/* Adds a segment. With the notes, which hold the build id, this tells a file from its successor. */
static inline uint64_t fingerprint_segment(uint64_t so_far, const ElfW(Phdr) * segment,
                                           const void *contents)
{
    so_far = hash_pair(so_far, hash_bytes(segment, sizeof *segment));
    return segment->p_type == PT_NOTE ? hash_pair(so_far, hash_bytes(contents, segment->p_filesz))
                                      : so_far;
}
