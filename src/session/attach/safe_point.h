/*
 * Finds a thread that can call dlopen() where it stands. It must not be in the middle of the loader
 * or of an allocator, whose locks it could hold and whose data could be half changed. So it is
 * outside them and libc, or in a system call that neither makes.
 */
#pragma once

#include "session/attach/loader.h"
#include "session/attach/tracee.h"

struct safe_point {
    struct tracee tracee;
    struct thread_registers registers;
    uint64_t mask;        /* of signals */
    uint64_t stack_floor; /* the lowest address that its stack is known to have */
};

/* In tracees_work_on(). Leaves the thread stopped. The error says what kept the threads busy. */
MUST_CHECK struct error *safe_point_find(struct image *image, const struct loader *loader,
                                         uint64_t deadline, struct safe_point *point);
