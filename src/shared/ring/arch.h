/*
 * What each architecture provides. The C here is the specification of the assembly.
 *
 * uint64_t read_cycles(void): the counter behind the clock source ARCH_CLOCK_SOURCE.
 *
 * longest_reading_cycles(): a call of clock_gettime that takes longer was interrupted.
 *
 * bool kernel_restarts_sequences(void): false on kernels where they cannot be trusted.
 *
 * bool commit_pieces(commit, next_head, first, end), restartable, with at least one piece:
 *     if (area->cpu_id != cpu || ring->head != head)
 *         return false;
 *     if (time < ring->last_time || time < ring->floor)
 *         return false;
 *     ring->last_time = time;                              (release)
 *     copy each piece; other CPUs see the first before any of the rest;
 *     ring->head = next_head;                              (release; the commit)
 */
#pragma once

#include "shared/ring/commit.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__) && defined(__LP64__)
#include "shared/ring/arch_x86_64.h"
#elif defined(__AARCH64EL__) && defined(__LP64__)
#include "shared/ring/arch_aarch64.h"
#else
/* Every record goes through a lane, and takes its time from clock_gettime. */
#define ARCH_HAS_SEQUENCES 0
#define ARCH_CLOCK_SOURCE ""
#define read_cycles() UINT64_C(0)
#define longest_reading_cycles() 0
#define commit_pieces(commit, next_head, first, end) false
#endif
