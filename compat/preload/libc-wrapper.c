/* Allocations. free() is recorded before it happens, so that the block's reuse comes later. */
#include "announce.h"
#include "next.h"
#include "probe/builtin.h"

#include <malloc.h>
#include <stdlib.h>

#define EVENT(name, ...) \
    BUILTIN_EVENT(name##_event, "lttng_ust_libc:" #name, SILLAGE_TRACE, __VA_ARGS__)
#define EMIT(name, ...)                                             \
    do {                                                            \
        if (started)                                                \
            EMIT_ABOUT(CALLER, &name##_event, CALLER, __VA_ARGS__); \
    } while (0)

EVENT(malloc, BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(free, BUILTIN_ADDRESS(ptr));
EVENT(calloc, BUILTIN_SIZE(nmemb), BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(realloc, BUILTIN_ADDRESS(in_ptr), BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(memalign, BUILTIN_SIZE(alignment), BUILTIN_SIZE(size), BUILTIN_ADDRESS(ptr));
EVENT(posix_memalign, BUILTIN_ADDRESS(out_ptr), BUILTIN_SIZE(alignment), BUILTIN_SIZE(size),
      BUILTIN_STATUS(result));

/* The loader allocates before any library is ready to run. */
static bool started;

__attribute__((constructor)) static void start(void)
{
    BUILTIN_REGISTER(&malloc_event, &free_event, &calloc_event, &realloc_event, &memalign_event,
                     &posix_memalign_event);
    started = true;
}

SILLAGE_API void *malloc(size_t size)
{
    __auto_type next = NEXT(malloc);
    void *ptr = next ? next(size) : NULL;

    EMIT(malloc, {size}, {(uintptr_t)ptr});
    return ptr;
}

SILLAGE_API void free(void *ptr)
{
    __auto_type next = NEXT(free);

    EMIT(free, {(uintptr_t)ptr});
    if (next)
        next(ptr);
}

SILLAGE_API void *calloc(size_t nmemb, size_t size)
{
    __auto_type next = NEXT(calloc);
    void *ptr = next ? next(nmemb, size) : NULL;

    EMIT(calloc, {nmemb}, {size}, {(uintptr_t)ptr});
    return ptr;
}

SILLAGE_API void *realloc(void *ptr, size_t size)
{
    const volatile uintptr_t before = (uintptr_t)ptr; /* only the number outlives the call */
    void *after = NEXT(realloc)(ptr, size);

    EMIT(realloc, {before}, {size}, {(uintptr_t)after});
    return after;
}

SILLAGE_API void *memalign(size_t alignment, size_t size)
{
    void *ptr = NEXT(memalign)(alignment, size);

    EMIT(memalign, {alignment}, {size}, {(uintptr_t)ptr});
    return ptr;
}

/* LTTng has no event for this, and without one its blocks would be freed from nowhere. */
SILLAGE_API void *aligned_alloc(size_t alignment, size_t size)
{
    void *ptr = NEXT(aligned_alloc)(alignment, size);

    EMIT(memalign, {alignment}, {size}, {(uintptr_t)ptr});
    return ptr;
}

SILLAGE_API int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    const int status = NEXT(posix_memalign)(memptr, alignment, size);

    EMIT(posix_memalign, {status ? 0 : (uintptr_t)*memptr}, {alignment}, {size}, {.i = status});
    return status;
}
