/* What jumps.c tells call_hooks.h. All but the last are safe in a signal handler. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum transfer {
    TRANSFER_SWAP,      /* to another stack, and this one will go on later */
    TRANSFER_CONTEXT,   /* to another stack, or up this one */
    TRANSFER_LONGJMP,   /* up this stack, or in some libraries of fibers to another */
    TRANSFER_EXCEPTION, /* to a handler or a clean-up */
};

/* The thread, whose stack pointer is `from`, is about to go on with the stack pointer `to`. */
void calls_transfer(enum transfer transfer, uintptr_t from, uintptr_t to);
/* The fiber to which it goes has this memory, and returns to the stack that it has just left. */
void calls_link_fiber(uintptr_t start, size_t size, uintptr_t left_at);
/* The thread will return from none of its calls. */
void calls_end_all(void);
/* The process ends or becomes another program now, if it can. This may be a child of vfork(). */
void calls_mark_end_of_program(void);
/* The thread is about to end inside its calls. This may allocate, as pthread_exit() itself may. */
void calls_expect_end_of_thread(void);
