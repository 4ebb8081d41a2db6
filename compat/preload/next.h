/* Finds the function that a preload stands in front of. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define CALLER __builtin_return_address(0)

/* NULL while dlsym() itself is the caller, as it is of calloc() in glibc before 2.34. */
static inline void *next_function(void **found, const char *name)
{
    static THREAD_LOCAL volatile bool looking;
    void *function = __atomic_load_n(found, __ATOMIC_RELAXED);

    if (__builtin_expect(!function, 0) && !looking) {
        looking = true;
        function = dlsym(RTLD_NEXT, name);
        looking = false;
        __atomic_store_n(found, function, __ATOMIC_RELAXED);
    }
    return function;
}

#define NEXT(function)                                            \
    ({                                                            \
        static void *found_;                                      \
        (__typeof__(&function))next_function(&found_, #function); \
    })
