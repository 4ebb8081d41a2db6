#include "sources/preload/announce.h"

#include "probe/statedump.h"
#include "sources/patch/patcher.h"
#include "sources/preload/next.h"

#pragma weak forget_unloaded_code
#pragma weak patch_new_modules

uintptr_t announced_pages[ANNOUNCED_PAGE_SLOTS];

/* Something was unloaded, so an address that traces know may now belong to another object. */
static bool outdated;

void announce_page(const void *address)
{
    const uintptr_t page = (uintptr_t)address / ANNOUNCED_PAGE_SIZE;
    const bool was_outdated = __atomic_exchange_n(&outdated, false, __ATOMIC_RELAXED);

    if (sillage_statedump_update(was_outdated ? NULL : address))
        __atomic_store_n(&announced_pages[page % ANNOUNCED_PAGE_SLOTS], page, __ATOMIC_RELAXED);
    else if (was_outdated)
        __atomic_store_n(&outdated, true, __ATOMIC_RELAXED);
}

static bool started;

__attribute__((constructor)) static void start(void)
{
    started = true;
}

/*
 * The start-up code that the compiler links into every library calls this hook of gprof's, if there
 * is one, before the library's constructors. Its file is then still where the loader found it.
 */
SILLAGE_API void __gmon_start__(void);
void __gmon_start__(void)
{
    if (started)
        announce(CALLER);
    if (patch_new_modules)
        patch_new_modules();
}

SILLAGE_API int dlclose(void *handle)
{
    const int status = NEXT(dlclose)(handle);

    __atomic_store_n(&outdated, true, __ATOMIC_RELAXED);
    for (size_t slot = 0; slot < ANNOUNCED_PAGE_SLOTS; slot++)
        __atomic_store_n(&announced_pages[slot], 0, __ATOMIC_RELAXED);
    if (forget_unloaded_code)
        forget_unloaded_code();
    return status;
}
