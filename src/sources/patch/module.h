/* One loaded executable or library, and the carrying out of its plan. */
#pragma once

#include "sources/patch/client.h"
#include "sources/patch/wrapper.h"

struct patched_module {
    uintptr_t bias, start, end;
    ElfW(Dyn) * dynamic;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const char *path; /* the loader's own copy */
    uint64_t fingerprint;
    bool is_main, has_hooks;
    bool has_clean_ups, can_throw, is_libunwind;
    bool announces_itself; /* it calls __gmon_start__() before any of its code runs */
    bool is_listed;
    bool is_due; /* it has not been asked about */
    void *pin;   /* a handle that keeps it loaded meanwhile */

    struct patch_orders orders;
    struct patch_stub *stubs; /* one for each of the plan's functions that is chosen */
    size_t stubs_size;
    uint64_t stubs_identity;      /* of the plan and the choice that they were made for */
    struct patch_site first_site; /* that was written, or else its size is 0 */
};

/* Whether the calls of an import are recorded where they arrive. */
typedef bool (*import_judge)(const char *name);

/*
 * Maps the stubs that the orders need, and appends the sites to `list`, which has room for all of
 * the plan's. With no list it writes them, and no other thread may be running the module's code.
 * Counts the functions that it refuses. Gives 0 or an errno.
 */
int module_patch(struct patched_module *module, import_judge is_recorded_there,
                 struct patch_site_list *list, uint32_t refused[REFUSAL_COUNT]);
/* Whether the orders patch a function there. */
bool module_patches(const struct patched_module *module, uintptr_t address);
