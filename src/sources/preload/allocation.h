/*
 * Records each block once, although one allocating function often calls another: operator new
 * calls malloc() in libstdc++, and does not in jemalloc or tcmalloc. The innermost wrapper records
 * an allocation and the outermost a release. So no wrapper has to be told that it is inside
 * another, which an exception passing through the outer one would leave wrong for good.
 */
#pragma once

#include "sources/preload/call_site.h"
#include "sources/preload/next.h"

#include <stddef.h>

/* Call before a function that may allocate through another wrapper, */
void allocation_expect(size_t size);
/* and this after it. An alignment of 0 is the usual one. Gives `block`. */
void *allocation_record(const struct call_origin *origin, void *block, size_t size,
                        size_t alignment);
void reallocation_record(const struct call_origin *origin, uintptr_t before, void *after,
                         size_t size);

/* Call before the block is released, so that its reuse comes later in the trace, */
void release_record(const struct call_origin *origin, void *block);
/* and this after it. */
void release_finish(void);
