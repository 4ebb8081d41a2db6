/* Takes page faults ahead of time, for tracers and programs alike. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

/* The range starts at a page, and is all writable. Others may be writing to it meanwhile. */
static inline void prefault_pages(void *start, size_t size)
{
    const size_t smallest_page = 4096;

    if (madvise(start, size, MADV_POPULATE_WRITE) == 0 || errno != EINVAL)
        return;
    /* Before Linux 5.14, only a write does it. This one replaces a zero with a zero. */
    for (size_t offset = 0; offset < size; offset += smallest_page)
        __atomic_compare_exchange_n((volatile unsigned *)((char *)start + offset), &(unsigned){0},
                                    0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
