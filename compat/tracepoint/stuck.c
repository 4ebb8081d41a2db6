#include "tracepoint/stuck.h"

#include "probe/private.h"
#include "shared/loader_calls.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef __GLIBC__
#include <execinfo.h>
#endif

enum {
    MOST_FRAMES = 64,
    /* A sandbox forbids looking, and a hang there is likelier than a thread stopped for so long. */
    MOST_BLIND_LOOKS = 100,
};

struct examination {
    const struct grace_slot *slot;
    enum stuck_verdict verdict;
};

/* Destructors run for dlclose() and for exit() alike, and only the callers tell which. */
static bool may_be_unloading(void)
{
#ifdef __GLIBC__
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    bool has_symbols = false;
    Dl_info found;

    for (int at = 0; at < count; at++) {
        /* exit() ends with its call, so the return address is already the next function's. */
        if (!dladdr((char *)frames[at] - 1, &found) || !found.dli_sname)
            continue;
        if (strcmp(found.dli_sname, "exit") == 0)
            return false;
        has_symbols = true;
    }
    /* A static executable has none. With no frames, libc found no unwinder and nothing is known. */
    return has_symbols || !count;
#else
    /* musl never unloads a library. */
    return false;
#endif
}

/* The last but one word of this file, for a thread that is not running. Otherwise 0. */
static uintptr_t stack_pointer_of(const char *thread)
{
    char path[48], text[256];

    snprintf(path, sizeof path, "/proc/self/task/%.16s/syscall", thread);

    char *space = strrchr(loader_read_text(path, text, sizeof text), ' ');
    if (space)
        *space = '\0';
    space = strrchr(text, ' ');
    return space ? strtoull(space, NULL, 16) : 0;
}

static bool some_thread_is_between(uintptr_t low, uintptr_t high)
{
    const int tasks = loader_open("/proc/self/task", O_DIRECTORY);
    _Alignas(struct dirent64) char entries[1024];
    bool is_found = false;

    if (tasks < 0)
        return false;
    for (long size; (size = syscall(SYS_getdents64, tasks, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; at < entries + size;
             at += ((const struct dirent64 *)at)->d_reclen) {
            const uintptr_t pointer = stack_pointer_of(((const struct dirent64 *)at)->d_name);

            is_found |= low < pointer && pointer < high;
        }
    }
    loader_close(tasks);
    return is_found;
}

/*
 * A tracepoint's frames lie at and below its entry. The thread's stack reaches up to its
 * thread-local variables or, in the first thread, to the program's name.
 */
static bool has_jumped_out(const struct grace_slot *slot)
{
    const uintptr_t entry = (uintptr_t)__atomic_load_n(&slot->entered_at, __ATOMIC_RELAXED);
    const uintptr_t variables = (uintptr_t)__atomic_load_n(&slot->holder, __ATOMIC_RELAXED);

    return __atomic_load_n(&slot->depth, __ATOMIC_RELAXED) <= GRACE_DEPTH_MASK &&
           some_thread_is_between(entry, variables > entry ? variables : getauxval(AT_EXECFN));
}

static void examine(void *argument)
{
    struct examination *examination = argument;

    examination->verdict = !may_be_unloading()                 ? STUCK_GIVE_UP
                           : has_jumped_out(examination->slot) ? STUCK_HAS_JUMPED_OUT
                                                               : STUCK_KEEP_WAITING;
}

enum stuck_verdict stuck_examine(const struct grace_slot *slot, unsigned looks)
{
    struct examination examination = {slot, looks < MOST_BLIND_LOOKS ? STUCK_KEEP_WAITING
                                                                     : STUCK_GIVE_UP};

    sillage_private_make_system_calls(examine, &examination);
    return examination.verdict;
}
