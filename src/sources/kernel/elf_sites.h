/* Finds where in its file a function or an SDT probe is, which is how uprobes are placed. */
#pragma once

#include "config/probe_location.h"

struct elf_site {
    uint64_t offset;
    uint64_t semaphore; /* the offset of the counter that turns an SDT probe on, or 0 */
};

struct elf_sites {
    int file; /* start it as -1 */
    VECTOR(struct elf_site) sites;
};

MUST_CHECK struct error *elf_sites_find(const struct probe_location *location,
                                        struct elf_sites *found);
void elf_sites_free(struct elf_sites *found);
