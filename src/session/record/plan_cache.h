/*
 * Gets the plan for patching a module: from the user's cache, by its build id, or else from
 * `sillage-plan`. The cache only saves time, so nothing that goes wrong with it is an error.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

/* Fills an empty buffer with a struct patch_plan. Another user's file has no business in the cache.
 */
MUST_CHECK struct error *plan_cache_get(int module, bool may_store, struct buffer *plan);
