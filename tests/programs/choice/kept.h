/* Keeps a function as it is written, whatever the optimiser could do, and long enough to patch. */
#pragma once

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

static volatile unsigned work_done;
#define WORK() ((void)__atomic_add_fetch(&work_done, 1, __ATOMIC_RELAXED))
