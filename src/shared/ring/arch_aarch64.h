/* The counter and the general commit of little-endian arm64, which must order its stores. See
 * arch.h. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#define ARCH_HAS_SEQUENCES 1
#define ARCH_CLOCK_SOURCE "arch_sys_counter"

/* Without the barrier the counter may be read long before the instructions that precede it. */
ALWAYS_INLINE uint64_t read_cycles(void)
{
    uint64_t cycles;

    __asm__ volatile("isb\n"
                     "mrs %0, cntvct_el0"
                     : "=r"(cycles));
    return cycles;
}

/* Counters run at anything from 1 MHz to 1 GHz. This is half a microsecond. */
static inline uint64_t longest_reading_cycles(void)
{
    uint64_t frequency;

    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    return (uint32_t)frequency / 2000000 + 1;
}

/* Linux 6.19 and some releases of 7.0 are reported to resume a sequence that they preempted. */
static inline bool kernel_restarts_sequences(void)
{
    static enum {
        UNKNOWN,
        YES,
        NO
    } answer;
    struct utsname system;

    if (LOAD(&answer, RELAXED) == UNKNOWN) {
        const int saved = errno;
        const bool restarts = uname(&system) == 0 && strncmp(system.release, "6.19.", 5) != 0 &&
                              strncmp(system.release, "7.0.", 4) != 0;

        STORE(&answer, restarts ? YES : NO, RELAXED);
        errno = saved;
    }
    return LOAD(&answer, RELAXED) == YES;
}

/*
 * The sequence runs from label 1 to label 2. Label 3 is its struct rseq_cs, and label 4 is where
 * the kernel resumes after an abort. That must follow glibc's signature, which is a `brk`.
 *
 * The time is stored with release order: a reader that sees it must also see the head before it.
 */
#define SEQUENCE_BEGIN                         \
    ".pushsection .data.rel.ro, \"aw\"\n"      \
    ".balign 32\n"                             \
    "3:  .long 0, 0\n"                         \
    "    .quad 1f, 2f - 1f, 4f\n"              \
    ".popsection\n"                            \
    ".pushsection .text.rseq_aborts, \"ax\"\n" \
    ".balign 4\n"                              \
    "    .inst 0xd428bc00\n"                   \
    "4:  b %l[failed]\n"                       \
    ".popsection\n"                            \
    "    adrp x9, 3b\n"                        \
    "    add x9, x9, :lo12:3b\n"               \
    "    str x9, [%[area], #8]\n"              \
    "1:  ldr w9, [%[area], #4]\n"              \
    "    ldr x10, [%[ring]]\n"                 \
    "    ldr x11, [%[ring], %[floor]]\n"       \
    "    ldr x12, [%[last_time]]\n"            \
    "    cmp w9, %w[cpu]\n"                    \
    "    ccmp x10, %[head], #0, eq\n"          \
    "    ccmp %[time], x11, #0, eq\n"          \
    "    ccmp %[time], x12, #0, hs\n"          \
    "    b.lo %l[failed]\n"                    \
    "    stlr %[time], [%[last_time]]\n"

#define SEQUENCE_OPERANDS(commit)                                                     \
    [area] "r"((commit)->area), [cpu] "r"((commit)->cpu), [ring] "r"((commit)->ring), \
        [head] "r"((commit)->head), [time] "r"((commit)->time),                       \
        [last_time] "r"(&(commit)->ring->last_time), [floor] "i"(offsetof(struct ring, floor))

/* clang-format off */
/* Copies 16 bytes at offset x12, with v2's bytes in place of NULs. */
#define COPY_16                        \
    "    ldr q0, [x11, x12]\n"         \
    "    cmeq v1.16b, v0.16b, #0\n"    \
    "    bit v0.16b, v2.16b, v1.16b\n" \
    "    str q0, [x10, x12]\n"

_Static_assert(offsetof(struct record_piece, from) == 8 && offsetof(struct record_piece, size) == 16 &&
               offsetof(struct record_piece, filler) == 24, "a piece is loaded as two pairs");

/*
 * Each piece is copied from its end, and never read or written beyond its bounds. One of exactly
 * 8 bytes, as a block's position is, takes a single store.
 */
ALWAYS_INLINE bool commit_pieces(const struct commit *commit, uint64_t next_head,
                                 const struct record_piece *first, const struct record_piece *end)
{
    __asm__ goto(
        SEQUENCE_BEGIN
        "    mov x14, %[first]\n"
        "5:  ldp x10, x11, [x14]\n"
        "    ldp x12, x13, [x14, #16]\n"
        "    dup v2.16b, w13\n"
        "    cmp x12, #8\n"
        "    b.lo 8f\n"
        "    subs x12, x12, #16\n"
        "    b.lo 7f\n"
        "6:\n" COPY_16
        "    subs x12, x12, #16\n"
        "    b.hi 6b\n"
        "    mov x12, #0\n" COPY_16
        "    b 9f\n"
        "7:  add x12, x12, #8\n"
        "    ldr d0, [x11, x12]\n"
        "    cmeq v1.8b, v0.8b, #0\n"
        "    bit v0.8b, v2.8b, v1.8b\n"
        "    str d0, [x10, x12]\n"
        "8:  cbz x12, 9f\n"
        "    sub x12, x12, #1\n"
        "    ldrb w9, [x11, x12]\n"
        "    cmp w9, #0\n"
        "    csel w9, w13, w9, eq\n"
        "    strb w9, [x10, x12]\n"
        "    b 8b\n"
        "9:  cmp x14, %[first]\n"
        "    add x14, x14, %[step]\n"
        "    ccmp x14, %[end], #2, eq\n"
        "    b.hs 10f\n"
        "    dmb ishst\n"
        "10: cmp x14, %[end]\n"
        "    b.lo 5b\n"
        "    stlr %[next_head], [%[ring]]\n"
        "2:\n"
        :
        : SEQUENCE_OPERANDS(commit), [next_head] "r"(next_head), [first] "r"(first),
          [end] "r"(end), [step] "i"(sizeof(struct record_piece))
        : "x9", "x10", "x11", "x12", "x13", "x14", "v0", "v1", "v2", "cc", "memory"
        : failed);
    return true;
failed:
    return false;
}
/* clang-format on */
