#include "sources/preload/next.h"

/* The linker gathers the entries in one section, and gives its ends these names. */
extern __attribute__((visibility("hidden"))) struct next_function
    first_function[] __asm__("__start_next_functions"),
    end_of_functions[] __asm__("__stop_next_functions");

void *next_function_look_up(struct next_function *function)
{
    /* A lookup that fails allocates its message, which may have to look the allocator up. */
    static THREAD_LOCAL volatile int depth;
    void *found = NULL;

    if (depth == 2)
        return NULL;
    depth++;
#ifdef __GLIBC__
    if (function->version)
        found = dlvsym(RTLD_NEXT, function->name, function->version);
#endif
    found = found ?: dlsym(RTLD_NEXT, function->name);
    depth--;
    __atomic_store_n(&function->found, found, __ATOMIC_RELAXED);
    __atomic_store_n(&function->is_looked_up, true, __ATOMIC_RELEASE);
    return found;
}

struct next_function *sillage_private_next_functions(size_t *count)
{
    *count = end_of_functions - first_function;
    return first_function;
}

/*
 * A later lookup would wait for the loader's lock, which a thread in a library's constructor holds
 * while it may be waiting for the caller. Nor would it be safe in a signal handler.
 */
__attribute__((constructor(101))) static void look_up_all(void)
{
    for (struct next_function *function = first_function; function < end_of_functions; function++)
        next_function(function);
    /* The program must not find the message of a lookup that failed here. */
    while (dlerror())
        continue;
}
