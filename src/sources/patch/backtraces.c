/* Stands in front of the functions that list a thread's frames, to leave the return points out. */
#include "sources/patch/wrapper.h"
#include "sources/preload/next.h"

#include <sys/mman.h>
#include <sys/param.h>

#ifdef __GLIBC__
#include <execinfo.h>

enum {
    MOST_ON_STACK = 512
};

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
SILLAGE_API int backtrace(void **addresses, int most)
{
    if (most <= 0)
        return NEXT(backtrace)(addresses, most);

    /* This function has a frame too, and each other may have a point. */
    const size_t room = 2 * MIN((size_t)most, INT32_MAX / 4) + 2;
    const size_t size = room * sizeof(void *);
    void *on_stack[MIN(room, MOST_ON_STACK)], **mapped = MAP_FAILED, **found = on_stack;
    int count = NEXT(backtrace)(found, (int)MIN(room, MOST_ON_STACK)), kept = 0;

    if (count == MOST_ON_STACK)
        mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped != MAP_FAILED)
        count = NEXT(backtrace)(found = mapped, (int)room);
    for (int index = 1; index < count && kept < most; index++)
        if (!is_return_point((uintptr_t)found[index]))
            addresses[kept++] = found[index];
    if (mapped != MAP_FAILED)
        munmap(mapped, size);
    return kept;
}
#endif
