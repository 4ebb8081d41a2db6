/*
 * Gets the plan for patching a module: from the user's cache, by its build id, or else from
 * `sillage-plan`. The cache only saves time, so nothing that goes wrong with it is an error.
 */
#pragma once

#include "base/error.h"
#include "sources/patch/plan.h"

/* Programs map the same file, so it is never changed. */
struct plan_file {
    int descriptor;
    const struct patch_plan *plan; /* NULL if it is closed */
};

/* Another user's module has no business in the cache. */
MUST_CHECK struct error *plan_cache_get(int module, bool may_store, struct plan_file *file);
void plan_file_close(struct plan_file *file);
