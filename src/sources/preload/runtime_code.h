/*
 * Tells a program's own code from that of its allocator and its language's runtime. Much of the C++
 * runtime is templates, which lie among the program's functions and are known only by their names.
 * Nothing here waits for another thread or allocates from the heap.
 */
#pragma once

#include <stdint.h>

enum code_kind {
    CODE_OF_PROGRAM,
    CODE_OF_LIBC,     /* which also starts threads, so a search that ends here has gone too far */
    CODE_OF_TEMPLATE, /* the runtime's, but compiled into the program */
    CODE_OF_RUNTIME,
};

enum code_kind runtime_code_classify(uintptr_t address);
/* Call when an object has been unloaded. */
void runtime_code_forget(void);
