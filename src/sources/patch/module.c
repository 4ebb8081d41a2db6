#include "sources/patch/module.h"

#include "base/sorted.h"
#include "shared/prefault.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    PLACEMENT_STEP = 1 << 20,
    /* Of the stub of a function that has none. The first holds the wrapper's address. */
    NO_STUB = 0,
    /* Their calls would touch most pages of the return points' table, with two faults for each. */
    MANY_STUBS = 4096,
};

static void store_32(uint8_t *at, uint32_t value)
{
    memcpy(at, &value, sizeof value);
}

#ifdef __x86_64__
#define REACH (UINT64_C(1) << 31)
#define USUAL_ENTRY 1

static void write_entry(struct patch_stub *stub, const void *wrapper_pointer)
{
    static const uint8_t code[] = {
        0x5d,                   /* popq %rbp, for a site that is in a frame */
        0xff, 0x35, 6, 0, 0, 0, /* pushq moved(%rip) */
        0xff, 0x25,             /* jmp *wrapper(%rip) */
    };
    const uint8_t *const moved = stub->moved, *const end = stub->entry + sizeof code + 4;

    memcpy(stub->entry, code, sizeof code);
    store_32(stub->entry + sizeof code, (const uint8_t *)wrapper_pointer - end);
    memcpy(stub->entry + sizeof code + 4, &moved, sizeof moved);
}

/* A call keeps its length, and thus its return address, by a prefix that has no effect. */
static void write_diversion(struct patch_site *site, bool is_call, uintptr_t stub)
{
    memcpy(site->new_bytes, is_call ? "\x67\xe8" : "\xe9", 2);
    store_32(site->new_bytes + site->size - 4, stub - (site->address + site->size));
}
#else
#define REACH (UINT64_C(1) << 27)
#define USUAL_ENTRY 0

static uint32_t branch(uintptr_t from, uintptr_t to)
{
    return 0x14000000 | ((to - from) >> 2 & 0x3ffffff);
}

/* The moved instructions begin by popping x16. */
static void write_entry(struct patch_stub *stub, const void *wrapper_pointer)
{
    const uint32_t code[] = {
        0xa9bf7bf0, /* stp x16, x30, [sp, #-16]! */
        0x90000010, /* adrp x16, wrapper */
        0xf9400210, /* ldr x16, [x16] */
        0x100000be, /* adr x30, moved */
        0xd61f0200, /* br x16 */
    };
    const uint32_t pages = ((uintptr_t)wrapper_pointer >> 12) - ((uintptr_t)stub >> 12);

    memcpy(stub->entry, code, sizeof code);
    store_32(stub->entry + 4, code[1] | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5);
}

static void write_diversion(struct patch_site *site, bool is_call, uintptr_t stub)
{
    (void)is_call;
    store_32(site->new_bytes, branch(site->address, stub));
}
#endif

static void *map_within_reach(const struct patched_module *module, uintptr_t wish, size_t size)
{
    char *memory =
        mmap((void *)wish, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    if (MAX((uintptr_t)memory + size, module->end) - MIN((uintptr_t)memory, module->start) < REACH)
        return memory;
    munmap(memory, size);
    return NULL;
}

/* Below the module, or else far above, where the heap of an executable has room to grow. */
static void *map_near(const struct patched_module *module, size_t size)
{
    const uintptr_t start = module->start & -(uintptr_t)PLACEMENT_STEP;
    const size_t room = roundup(size, PLACEMENT_STEP);
    void *memory = NULL;

    for (size_t gap = room; !memory && gap < MIN(start, REACH); gap += MAX(room, gap / 8))
        memory = map_within_reach(module, (start - gap) & -(uintptr_t)PLACEMENT_STEP, size);
    for (size_t gap = REACH - room; !memory && gap > room && gap < REACH; gap -= MAX(room, gap / 8))
        memory = map_within_reach(module, (start + gap) & -(uintptr_t)PLACEMENT_STEP, size);
    return memory;
}

static void apply_fixup(const struct patched_module *module, const uint32_t *numbers,
                        const struct patch_fixup *fixup, uint8_t *field)
{
    uintptr_t target = module->start + fixup->target;
    uint32_t addend;

    switch (fixup->kind) {
    case FIXUP_IMPORT:
        target = module->start + plan_functions(module->orders.plan)[fixup->target].address;
        if (numbers[fixup->target] != NO_STUB) {
            target = (uintptr_t)&module->stubs[numbers[fixup->target]] + USUAL_ENTRY;
            memcpy(field - 2, (const uint8_t[]){0x90, 0xe9}, 2); /* nop; jmp */
        }
        __attribute__((fallthrough));
    case FIXUP_RELATIVE_32:
        memcpy(&addend, field, sizeof addend);
        store_32(field, addend + target - (uintptr_t)(field + sizeof addend));
        break;
#ifdef __aarch64__
    case FIXUP_BRANCH_26:
        store_32(field, branch((uintptr_t)field, target));
        break;
    case FIXUP_ABSOLUTE_64:
        memcpy(field, &target, sizeof target);
        break;
#endif
    default:
        break;
    }
}

static int make_stubs(struct patched_module *module, const uint32_t *numbers, size_t count)
{
    const struct patch_plan *plan = module->orders.plan;
    const size_t size = (count + 1) * sizeof(struct patch_stub);
    struct patch_stub *stubs = map_near(module, size);

    if (!stubs)
        return ENOMEM;
    module->stubs = stubs;
    module->stubs_size = size;
    madvise(stubs, size, MADV_POPULATE_WRITE);
    if (count > MANY_STUBS)
        madvise((void *)roundup((uintptr_t)return_point_slots, getauxval(AT_PAGESZ)),
                sizeof return_point_slots - getauxval(AT_PAGESZ), MADV_POPULATE_WRITE);
    *(const void **)stubs = patch_wrapper_entry;
    for (size_t index = 0; index < plan->function_count; index++) {
        const struct planned_function *function = &plan_functions(plan)[index];
        struct patch_stub *stub = &stubs[numbers[index]];

        if (numbers[index] == NO_STUB)
            continue;
        write_entry(stub, stubs);
        stub->treatment = module->orders.treatments[index];
        stub->function = (int32_t)(module->start + function->address - (uintptr_t)stub);
        memcpy(stub->moved, function->code, sizeof stub->moved);
        for (size_t fixup = 0; fixup < PATCH_MOST_FIXUPS; fixup++)
            apply_fixup(module, numbers, &function->fixups[fixup],
                        stub->moved + function->fixups[fixup].at);
    }
    __builtin___clear_cache((char *)stubs, (char *)stubs + size);
    if (mprotect(stubs, size, PROT_READ | PROT_EXEC) == 0)
        return 0;

    const int failure = errno;
    munmap(stubs, size);
    module->stubs = NULL;
    return failure;
}

/* Gives how many there are. */
static size_t number_stubs(const struct patched_module *module, import_judge is_recorded_there,
                           uint32_t *numbers, uint32_t refused[REFUSAL_COUNT])
{
    const struct patch_plan *plan = module->orders.plan;
    const bool forbids_forgery = has_shadow_stack();
    size_t count = 0;

    for (size_t index = 0; index < plan->function_count; index++) {
        const struct planned_function *function = &plan_functions(plan)[index];

        if (!module->orders.treatments[index] ||
            (function->name && is_recorded_there(plan_text(plan, function->name))))
            continue;
        if (function->forges_return && forbids_forgery)
            refused[REFUSAL_SHADOW_STACK]++;
        else
            numbers[index] = ++count;
    }
    return count;
}

/* Goes through the sites of the functions that have stubs. */
struct site_walk {
    struct patched_module *module;
    const uint32_t *numbers;
    uint32_t *refused;
    uint32_t taken_until;
};

/* Quicker than memcmp() at this size. */
static bool holds_bytes(const struct patch_site *site, const uint8_t *bytes)
{
    uint8_t difference = 0;

    for (size_t at = 0; at < site->size; at++)
        difference |= ((const uint8_t *)site->address)[at] ^ bytes[at];
    return !difference;
}

/* False if it is not to be patched. */
static bool make_site(struct site_walk *walk, const struct planned_site *planned,
                      struct patch_site *site)
{
    const struct patched_module *module = walk->module;
    const struct patch_stub *stub = &module->stubs[walk->numbers[planned->function]];

    if (walk->numbers[planned->function] == NO_STUB || planned->address < walk->taken_until)
        return false;
    *site = (struct patch_site){module->start + planned->address, (uintptr_t)stub->moved,
                                .size = planned->size};
    memcpy(site->old_bytes, planned->old_bytes, sizeof site->old_bytes);
    memcpy(site->moved_offsets, planned->moved_offsets, sizeof site->moved_offsets);
    write_diversion(site, planned->is_call,
                    (uintptr_t)stub + (planned->is_in_frame ? 0 : USUAL_ENTRY));
    /* A debugger or the kernel may have a breakpoint there. */
    if (!holds_bytes(site, site->old_bytes) && !holds_bytes(site, site->new_bytes)) {
        walk->refused[REFUSAL_CHANGED] +=
            !plan_functions(module->orders.plan)[planned->function].name;
        return false;
    }
    walk->taken_until = planned->address + planned->size;
    return true;
}

static void list_sites(struct site_walk *walk, struct patch_site_list *list)
{
    const struct patch_plan *plan = walk->module->orders.plan;

    for (size_t index = 0; index < plan->site_count; index++)
        list->count += make_site(walk, &plan_sites(plan)[index], &list->sites[list->count]);
}

static int write_in_segment(struct site_walk *walk, const ElfW(Phdr) * segment)
{
    struct patched_module *module = walk->module;
    const struct patch_plan *plan = module->orders.plan;
    const uintptr_t offset = module->bias + segment->p_vaddr - module->start;
    const struct planned_site *first = NULL, *last = NULL;
    struct patch_site site;
    size_t count = 0;

    for (const struct planned_site *planned = plan_sites(plan);
         planned < plan_sites(plan) + plan->site_count; planned++) {
        if (planned->address - offset >= segment->p_filesz ||
            walk->numbers[planned->function] == NO_STUB)
            continue;
        first = first ?: planned;
        last = planned;
        count++;
    }
    if (!count)
        return 0;

    const size_t page_size = getauxval(AT_PAGESZ);
    char *const from = (char *)((module->start + first->address) & -page_size);
    char *const to = (char *)(module->start + last->address + last->size);
    if (mprotect(from, to - from, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return errno;
    /* Most pages are about to be copied. This spares each its faults, if it comes before a read. */
    if (count > 4 * (to - from) / page_size)
        madvise(from, to - from, MADV_POPULATE_WRITE);
    for (const struct planned_site *planned = first; planned <= last; planned++) {
        if (!make_site(walk, planned, &site))
            continue;
        memcpy((void *)site.address, site.new_bytes, site.size);
        if (!module->first_site.size)
            module->first_site = site;
    }
    __builtin___clear_cache(from, to);
    mprotect(from, to - from,
             PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : PROT_NONE));
    return 0;
}

static int write_sites(struct site_walk *walk)
{
    const struct patched_module *module = walk->module;
    int failure = 0;

    for (size_t index = 0; !failure && index < module->segment_count; index++)
        if (module->segments[index].p_type == PT_LOAD && module->segments[index].p_flags & PF_X)
            failure = write_in_segment(walk, &module->segments[index]);
    return failure;
}

int module_patch(struct patched_module *module, import_judge is_recorded_there,
                 struct patch_site_list *list, uint32_t refused[REFUSAL_COUNT])
{
    const struct patch_plan *plan = module->orders.plan;
    const size_t size = plan->function_count * sizeof(uint32_t);
    uint32_t *numbers =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (numbers == MAP_FAILED)
        return errno;

    const size_t count = number_stubs(module, is_recorded_there, numbers, refused);
    const uint64_t identity =
        hash_pair(hash_bytes(module->orders.treatments, size), hash_bytes(numbers, size)) +
        plan->checksum;
    /* Those of another choice stay mapped, since a thread may be in one. */
    int failure = module->stubs && module->stubs_identity == identity
                      ? 0
                      : make_stubs(module, numbers, count);

    if (!failure) {
        struct site_walk walk = {module, numbers, .refused = refused};

        module->stubs_identity = identity;
        if (list)
            list_sites(&walk, list);
        else
            failure = write_sites(&walk);
    }
    munmap(numbers, size);
    return failure;
}

bool module_patches(const struct patched_module *module, uintptr_t address)
{
    const struct patch_plan *plan = module->orders.plan;

    if (!plan)
        return false;

    const struct {
        const struct planned_site *items;
        size_t count;
    } sites = {plan_sites(plan), plan->site_count};
    const uint32_t offset = address - module->start;
    const size_t index = BISECT(site, &sites, site->address < offset);

    return index < sites.count &&
           plan_functions(plan)[sites.items[index].function].address == offset &&
           module->orders.treatments[sites.items[index].function];
}
