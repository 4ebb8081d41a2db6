/*
 * How a tracer patches a process that is already running. It has one thread load the library for
 * functions and call sillage_private_prepare_patches(). Then it reads the list that this gives,
 * stops every thread, and writes each site's new bytes. Writing the old ones back ends the tracing
 * at any time, with no thread to move: the stubs stay mapped, and always work.
 */
#pragma once

#include <sillage/event.h>

enum {
    PATCH_MOST_BYTES = 8
};

struct patch_site {
    uint64_t address;
    uint64_t moved;
    uint8_t size;
    uint8_t old_bytes[PATCH_MOST_BYTES], new_bytes[PATCH_MOST_BYTES];
    /* A thread stopped at `address + n`, for 0 < n < size, goes on at `moved` plus this. */
    uint8_t moved_offsets[PATCH_MOST_BYTES];
};

struct patch_site_list {
    uint64_t count;
    struct patch_site sites[]; /* each module's are together, in order of address */
};

/*
 * Gets the plans from the tracer at `address`, which is a value of PATCH_SERVER_VARIABLE, and maps
 * their stubs, or finds those of an earlier call. It changes no code, so other threads may run. A
 * site that holds its new bytes already is listed too. The list lasts until the next call. NULL if
 * the tracer gave no answer or there is no memory.
 */
SILLAGE_API const struct patch_site_list *sillage_private_prepare_patches(const char *address);
