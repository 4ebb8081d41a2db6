/* The C library's allocating functions, and the events of all wrappers that allocate. */
#include "sources/preload/allocation.h"

#include <malloc.h>
#include <stdlib.h>

#define EVENT(name, ...) \
    BUILTIN_EVENT(name##_event, "lttng_ust_libc:" #name, SILLAGE_TRACE, __VA_ARGS__)

EVENT(malloc, BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(free, BUILTIN_ADDRESS(ptr));
EVENT(calloc, BUILTIN_SIZE(nmemb), BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(realloc, BUILTIN_ADDRESS(in_ptr), BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(memalign, BUILTIN_SIZE(alignment), BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(posix_memalign, BUILTIN_ADDRESS(out_ptr), BUILTIN_SIZE(alignment), BUILTIN_SIZE(size),
      BUILTIN_STATUS(result));

static THREAD_LOCAL struct {
    size_t expected_size;
    uintptr_t block; /* the last that was recorded, or 0 */
    size_t size;
    const void *releasing;
} latest;

__attribute__((constructor)) static void start(void)
{
    BUILTIN_REGISTER(&malloc_event, &free_event, &calloc_event, &realloc_event, &memalign_event,
                     &posix_memalign_event);
}

void allocation_expect(size_t size)
{
    latest.expected_size = latest.expected_size ?: size;
    latest.block = 0;
}

/* Gives the size that the program asked for, which operator new may have rounded up. */
static size_t note_block(const void *block, size_t size, size_t alignment)
{
    const size_t asked = latest.expected_size;

    latest.expected_size = 0;
    latest.block = (uintptr_t)block;
    latest.size = size;
    latest.releasing = NULL;
    return asked && size - asked < alignment ? asked : size;
}

/* A program's own operator new may put a header in front of what it gives. */
static bool is_recorded(const void *block)
{
    return latest.block && (uintptr_t)block - latest.block <= latest.size;
}

static inline __attribute__((always_inline)) void
record_block(const struct call_origin *origin, void *block, size_t size, size_t alignment)
{
    size = note_block(block, size, alignment);
    if (alignment)
        EMIT_FROM(origin, &memalign_event, {alignment}, {size}, {(uintptr_t)block});
    else
        EMIT_FROM(origin, &malloc_event, {size}, {(uintptr_t)block});
}

void *allocation_record(const struct call_origin *origin, void *block, size_t size,
                        size_t alignment)
{
    if (block && !is_recorded(block))
        record_block(origin, block, size, alignment);
    latest.expected_size = 0;
    return block;
}

void reallocation_record(const struct call_origin *origin, uintptr_t before, void *after,
                         size_t size)
{
    if (is_recorded(after))
        return;
    note_block(after, size, 0);
    EMIT_FROM(origin, &realloc_event, {before}, {size}, {(uintptr_t)after});
}

void release_record(const struct call_origin *origin, void *block)
{
    if (block && block == latest.releasing)
        return;
    latest.releasing = block;
    EMIT_FROM(origin, &free_event, {(uintptr_t)block});
}

void release_finish(void)
{
    latest.releasing = NULL;
}

SILLAGE_API void *malloc(size_t size)
{
    __auto_type next = NEXT(malloc);
    void *ptr = next ? next(size) : NULL;

    record_block(CALL_ORIGIN, ptr, size, 0);
    return ptr;
}

SILLAGE_API void free(void *ptr)
{
    __auto_type next = NEXT(free);

    release_record(CALL_ORIGIN, ptr);
    if (next)
        next(ptr);
    release_finish();
}

SILLAGE_API void *calloc(size_t nmemb, size_t size)
{
    __auto_type next = NEXT(calloc);

    latest.block = 0;

    void *ptr = next ? next(nmemb, size) : NULL;
    if (!is_recorded(ptr)) {
        note_block(ptr, nmemb * size, 0);
        EMIT_FROM(CALL_ORIGIN, &calloc_event, {nmemb}, {size}, {(uintptr_t)ptr});
    }
    return ptr;
}

SILLAGE_API void *realloc(void *ptr, size_t size)
{
    const volatile uintptr_t before = (uintptr_t)ptr; /* only the number outlives the call */

    latest.block = 0;

    void *after = NEXT(realloc)(ptr, size);
    reallocation_record(CALL_ORIGIN, before, after, size);
    return after;
}

SILLAGE_API int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    latest.block = 0;

    const int status = NEXT(posix_memalign)(memptr, alignment, size);
    const void *block = status ? NULL : *memptr;
    if (!is_recorded(block)) {
        size = note_block(block, size, alignment);
        EMIT_FROM(CALL_ORIGIN, &posix_memalign_event, {(uintptr_t)block}, {alignment}, {size},
                  {.i = status});
    }
    return status;
}

/* LTTng has an event for memalign() alone, and these all take it. */
#define ALIGNED_FUNCTION(name, alignment, parameters, arguments) \
    SILLAGE_API void *name parameters                            \
    {                                                            \
        allocation_expect(size);                                 \
                                                                 \
        void *ptr = NEXT(name) arguments;                        \
        if (!is_recorded(ptr))                                   \
            record_block(CALL_ORIGIN, ptr, size, alignment);     \
        latest.expected_size = 0;                                \
        return ptr;                                              \
    }

ALIGNED_FUNCTION(memalign, alignment ?: 1, (size_t alignment, size_t size), (alignment, size))
ALIGNED_FUNCTION(aligned_alloc, alignment ?: 1, (size_t alignment, size_t size), (alignment, size))
ALIGNED_FUNCTION(valloc, sysconf(_SC_PAGESIZE), (size_t size), (size))
ALIGNED_FUNCTION(pvalloc, sysconf(_SC_PAGESIZE), (size_t size), (size))
