/*
 * The allocating functions that a process may or may not have: C++'s operators, under their names
 * in the Itanium ABI, and the extensions of C23, jemalloc and tcmalloc.
 *
 * Each must work where nothing comes after it. A C program may open a C++ plug-in, whose runtime is
 * then out of this library's sight, and code that tests for a weak symbol now finds these.
 */
#include "sources/preload/allocation.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* Starts the definition of a function that has another name in C than for the linker. */
#define WRAPPER(type, function, symbol, parameters)       \
    SILLAGE_API type function parameters __asm__(symbol); \
    type function parameters

static void *allocate(size_t size, size_t alignment)
{
    return alignment ? memalign(alignment, size) : malloc(size);
}

/*
 * Only a C++ runtime can call the new-handler and throw, so this borrows the caller's. After a tail
 * call the caller is not the plug-in, and one of the usual runtimes serves.
 */
static void *borrow_operator(const char *symbol, const void *own, const void *caller)
{
    Dl_info place = {0};

    dladdr(caller, &place);

    const char *const homes[] = {place.dli_fname, "libstdc++.so.6", "libc++.so.1"};
    for (size_t i = 0; i < sizeof homes / sizeof *homes; i++) {
        void *home = homes[i] ? dlopen(homes[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
        void *found = home ? dlsym(home, symbol) : NULL;

        if (found && found != own)
            return found;
    }
    return NULL;
}

#define OPERATOR_NEW(function, symbol, alignment, parameters, arguments)      \
    WRAPPER(void *, function, symbol, parameters)                             \
    {                                                                         \
        __auto_type next = NEXT_NAMED(function, symbol);                      \
                                                                              \
        allocation_expect(size);                                              \
                                                                              \
        void *block = next ? next arguments : allocate(size ?: 1, alignment); \
        if (!block && !next) {                                                \
            next = borrow_operator(symbol, function, CALLER);                 \
            if (next)                                                         \
                block = next arguments;                                       \
            else if (!strstr(symbol, NOTHROW))                                \
                abort();                                                      \
        }                                                                     \
        return allocation_record(CALL_ORIGIN, block, size, alignment);        \
    }

#define RELEASER(function, symbol, parameters, arguments) \
    WRAPPER(void, function, symbol, parameters)           \
    {                                                     \
        __auto_type next = NEXT_NAMED(function, symbol);  \
                                                          \
        release_record(CALL_ORIGIN, block);               \
        if (next)                                         \
            next arguments;                               \
        else                                              \
            free(block);                                  \
        release_finish();                                 \
    }

#define OPERATORS(form, new, delete)                                                        \
    OPERATOR_NEW(new_##form, new SIZE, 0, (size_t size), (size))                            \
    OPERATOR_NEW(new_##form##_nothrow, new SIZE NOTHROW, 0, (size_t size, const void *tag), \
                 (size, tag))                                                               \
    OPERATOR_NEW(new_##form##_aligned, new SIZE ALIGNED, alignment,                         \
                 (size_t size, size_t alignment), (size, alignment))                        \
    OPERATOR_NEW(new_##form##_aligned_nothrow, new SIZE ALIGNED NOTHROW, alignment,         \
                 (size_t size, size_t alignment, const void *tag), (size, alignment, tag))  \
    RELEASER(delete_##form, delete, (void *block), (block))                                 \
    RELEASER(delete_##form##_sized, delete SIZE, (void *block, size_t size), (block, size)) \
    RELEASER(delete_##form##_nothrow, delete NOTHROW, (void *block, const void *tag),       \
             (block, tag))                                                                  \
    RELEASER(delete_##form##_aligned, delete ALIGNED, (void *block, size_t alignment),      \
             (block, alignment))                                                            \
    RELEASER(delete_##form##_sized_aligned, delete SIZE ALIGNED,                            \
             (void *block, size_t size, size_t alignment), (block, size, alignment))        \
    RELEASER(delete_##form##_aligned_nothrow, delete ALIGNED NOTHROW,                       \
             (void *block, size_t alignment, const void *tag), (block, alignment, tag))

OPERATORS(object, "_Znw", "_ZdlPv")
OPERATORS(array, "_Zna", "_ZdaPv")

RELEASER(c23_free_sized, "free_sized", (void *block, size_t size), (block, size))
RELEASER(c23_free_aligned_sized, "free_aligned_sized", (void *block, size_t alignment, size_t size),
         (block, alignment, size))
RELEASER(dallocx, "dallocx", (void *block, int flags), (block, flags))
RELEASER(sdallocx, "sdallocx", (void *block, size_t size, int flags), (block, size, flags))
RELEASER(tc_free, "tc_free", (void *block), (block))
RELEASER(tc_free_sized, "tc_free_sized", (void *block, size_t size), (block, size))

#define ALLOCATOR(function, bytes, alignment, substitute, parameters, arguments)                \
    WRAPPER(void *, function, #function, parameters)                                            \
    {                                                                                           \
        __auto_type next = NEXT(function);                                                      \
                                                                                                \
        allocation_expect(bytes);                                                               \
        return allocation_record(CALL_ORIGIN, (next ?: substitute)arguments, bytes, alignment); \
    }

#define REALLOCATOR(function, substitute, parameters, arguments) \
    WRAPPER(void *, function, #function, parameters)             \
    {                                                            \
        __auto_type next = NEXT(function);                       \
        const volatile uintptr_t before = (uintptr_t)block;      \
                                                                 \
        allocation_expect(0);                                    \
        block = (next ?: substitute)arguments;                   \
        reallocation_record(CALL_ORIGIN, before, block, size);   \
        return block;                                            \
    }

/* The bits of jemalloc's flags that say what the block must be like. */
enum {
    JEMALLOC_LOG_ALIGNMENT = 0x3f,
    JEMALLOC_ZERO = 0x40,
};

static size_t alignment_in(int flags)
{
    return flags & JEMALLOC_LOG_ALIGNMENT ? (size_t)1 << (flags & JEMALLOC_LOG_ALIGNMENT) : 0;
}

static void *plain_mallocx(size_t size, int flags)
{
    void *block = allocate(size, alignment_in(flags));

    return block && flags & JEMALLOC_ZERO ? memset(block, 0, NEXT(malloc_usable_size)(block))
                                          : block;
}

static void *plain_rallocx(void *block, size_t size, int flags)
{
    const size_t old_size = NEXT(malloc_usable_size)(block);
    void *moved = plain_mallocx(size, flags);

    if (moved) {
        memcpy(moved, block, old_size < size ? old_size : size);
        free(block);
    }
    return moved;
}

ALLOCATOR(mallocx, size, alignment_in(flags), plain_mallocx, (size_t size, int flags),
          (size, flags))
ALLOCATOR(tc_malloc, size, 0, malloc, (size_t size), (size))
ALLOCATOR(tc_calloc, (count * size), 0, calloc, (size_t count, size_t size), (count, size))
ALLOCATOR(tc_memalign, size, alignment, memalign, (size_t alignment, size_t size),
          (alignment, size))
REALLOCATOR(rallocx, plain_rallocx, (void *block, size_t size, int flags), (block, size, flags))
REALLOCATOR(tc_realloc, realloc, (void *block, size_t size), (block, size))
