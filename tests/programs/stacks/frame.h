/* Marks a function that keeps its name and a frame of its own. */
#pragma once

#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa, used))
#endif
