/* Stands in front of the functions that list a thread's frames, to leave the return points out. */
#include "probe/libc/definitions.h"
#include "sources/patch/wrapper.h"
#include "sources/preload/next.h"

#include <sys/mman.h>
#include <sys/param.h>

#ifdef __GLIBC__
#include <execinfo.h>
#include <unwind.h>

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

struct frame_visit {
    _Unwind_Trace_Fn visit;
    void *argument;
    __typeof__(&_Unwind_Backtrace) walk;
    __typeof__(&_Unwind_GetIP) get_address;
    bool has_left_own_frame;
};

static _Unwind_Reason_Code visit_true_frame(struct _Unwind_Context *frame, void *argument)
{
    struct frame_visit *visit = argument;
    const bool is_true = visit->has_left_own_frame && !is_return_point(visit->get_address(frame));

    visit->has_left_own_frame = true;
    return is_true ? visit->visit(frame, visit->argument) : _URC_NO_REASON;
}

/* Unlike dlsym(), this allocates nothing, and finds an unwinder that only a plug-in has loaded. */
static int find_unwinder(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct frame_visit *visit = argument;
    struct link_map object = {.l_addr = module->dlpi_addr};

    (void)size;
    for (size_t index = 0; index < module->dlpi_phnum; index++)
        if (module->dlpi_phdr[index].p_type == PT_DYNAMIC)
            object.l_ld = (void *)(object.l_addr + module->dlpi_phdr[index].p_vaddr);

    const ElfW(Sym) *get_address = object.l_ld ? find_definition(&object, "_Unwind_GetIP") : NULL;
    const ElfW(Sym) *walk = get_address ? find_definition(&object, "_Unwind_Backtrace") : NULL;
    if (walk) {
        visit->walk = (void *)(object.l_addr + walk->st_value);
        visit->get_address = (void *)(object.l_addr + get_address->st_value);
    }
    return walk != NULL;
}

/* Rust, Boost and many handlers of crashes use this one. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
SILLAGE_API _Unwind_Reason_Code _Unwind_Backtrace(_Unwind_Trace_Fn visitor, void *argument)
{
    struct frame_visit visit = {visitor, .argument = argument};

    return dl_iterate_phdr(find_unwinder, &visit) ? visit.walk(visit_true_frame, &visit)
                                                  : _URC_END_OF_STACK;
}
#endif
