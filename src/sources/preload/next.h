/* Finds the function that a preload stands in front of. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define CALLER __builtin_return_address(0)

struct next_function {
    const char *name;
    const char *version; /* that is preferred, or NULL */
    void *found;
    bool is_looked_up;
};

/* May give NULL while dlsym() itself is the caller, as it is of calloc() in glibc before 2.34. */
void *next_function_look_up(struct next_function *function);

/* For a preload that is loaded into a running process, where sources/attach/agent.c corrects them.
 */
__attribute__((visibility("default"))) struct next_function *
sillage_private_next_functions(size_t *count);

#define NEXT_ENTRY(symbol, preferred_version)                                           \
    ({                                                                                  \
        static __attribute__((section("next_functions"), used,                          \
                              aligned(sizeof(void *)))) struct next_function entry_ = { \
            .name = symbol, .version = preferred_version};                              \
        &entry_;                                                                        \
    })

static inline void *next_function(struct next_function *function)
{
    if (__builtin_expect(!__atomic_load_n(&function->is_looked_up, __ATOMIC_ACQUIRE), false))
        return next_function_look_up(function);
    return __atomic_load_n(&function->found, __ATOMIC_RELAXED);
}

/* These give NULL if no library has the function. */
#define NEXT_NAMED(function, symbol) \
    ((__typeof__(&function))next_function(NEXT_ENTRY(symbol, NULL)))
#define NEXT(function) NEXT_NAMED(function, #function)
#define NEXT_VERSION(function, version) \
    ((__typeof__(&function))next_function(NEXT_ENTRY(#function, version)))
