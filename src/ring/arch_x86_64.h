/* The restartable sequences of x86-64, whose stores are all seen in order. See arch.h. */
#pragma once

#define ARCH_HAS_SEQUENCES 1
#define ARCH_WRITES_WORDS 1
#define ARCH_CLOCK_SOURCE "tsc"
#define longest_reading_cycles() 600
#define kernel_restarts_sequences() true

ALWAYS_INLINE uint64_t read_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* clang-format off */

/*
 * The sequence runs from label 1 to label 2. Label 3 is its struct rseq_cs, and label 4 is where
 * the kernel resumes after an abort. That must follow glibc's signature, here inside a `ud1`.
 */
#define SEQUENCE_BEGIN(area)                       \
    ".pushsection .data.rel.ro, \"aw\"\n"          \
    ".balign 32\n"                                 \
    "3:  .long 0, 0\n"                             \
    "    .quad 1f, 2f - 1f, 4f\n"                  \
    ".popsection\n"                                \
    ".pushsection .text.rseq_aborts, \"ax\"\n"     \
    "    .byte 0x0f, 0xb9, 0x3d\n"                 \
    "    .long 0x53053053\n"                       \
    "4:  jmp %l[failed]\n"                         \
    ".popsection\n"                                \
    "    leaq 3b(%%rip), %%rax\n"                  \
    "    movq %%rax, 8(" area ")\n"                \
    "1:\n"

_Static_assert(offsetof(struct ring, last_time) == 8 && offsetof(struct ring, floor) == 24 &&
               offsetof(struct ring, anchors) == 64 && sizeof(struct anchor) == 32,
               "WRITE_WORDS spells these out");

/*
 * All of write.h's ring_write_words(), as the end of a sequence, so nothing that it reads needs to
 * be checked again. It takes the route in %r9 and the CPU in %r10, and the address of the
 * thread's cached contexts as a displacement and a base.
 *
 * A string goes straight into the ring, a vector at a time, and ends where that copy has a NUL. So
 * it may change meanwhile. One near the end of its page or of the block is left to ring_write().
 */
#define WRITE_WORDS(displacement, base)                                                       \
    "    cmpl %c[cpu_count](%%r9), %%r10d\n"                                                  \
    "    jae %l[failed]\n"                                                                    \
    "    shlq $9, %%r10\n"                                                                    \
    "    addq %c[rings](%%r9), %%r10\n"         /* ring */                                    \
    "    movq (%%r10), %%r11\n"                 /* head */                                    \
    "    rdtsc\n"                                                                             \
    "    shlq $32, %%rdx\n"                                                                   \
    "    orq %%rdx, %%rax\n"                                                                  \
    "    movq %%r11, %%rcx\n"                                                                 \
    "    shrq $35, %%rcx\n"                                                                   \
    "    movl %%ecx, %%edx\n"                                                                 \
    "    andl $32, %%edx\n"                     /* the anchor's offset */                     \
    "    subq 64(%%r10, %%rdx), %%rax\n"                                                      \
    "    cmpq 88(%%r10, %%rdx), %%rax\n"                                                      \
    "    jae %l[failed]\n"                                                                    \
    "    imulq 80(%%r10, %%rdx), %%rax\n"                                                     \
    "    shrq $32, %%rax\n"                                                                   \
    "    addq 72(%%r10, %%rdx), %%rax\n"        /* time */                                    \
    "    shrl $3, %%ecx\n"                                                                    \
    "    andl $8, %%ecx\n"                      /* the last time's offset */                  \
    "    movq %%rax, %%rdx\n"                                                                 \
    "    subq 8(%%r10, %%rcx), %%rdx\n"                                                       \
    "    shrq $32, %%rdx\n"                                                                   \
    "    jnz %l[failed]\n"                                                                    \
    "    cmpq 24(%%r10), %%rax\n"                                                             \
    "    jb %l[failed]\n"                                                                     \
    "    xorl $8, %%ecx\n"                                                                    \
    "    movq %%rax, 8(%%r10, %%rcx)\n"                                                       \
    "    movl %c[block_mask](%%r9), %%edx\n"                                                  \
    "    andl %%r11d, %%edx\n"                                                                \
    "    cmpl %c[last_offset](%%r9), %%edx\n"                                                 \
    "    ja %l[failed]\n"                                                                     \
    "    movq %c[data_factor](%%r9), %%rdx\n"                                                 \
    "    imulq %%r10, %%rdx\n"                                                                \
    "    addq %c[data_bias](%%r9), %%rdx\n"                                                   \
    "    movq %c[ring_mask](%%r9), %%rcx\n"                                                   \
    "    andq %%r11, %%rcx\n"                                                                 \
    "    addq %%rcx, %%rdx\n"                   /* out, which stays 6 bytes behind */         \
    "    subq %%rdx, %%r11\n"                   /* so that adding `out` gives the position */ \
    "    movl %%eax, 2(%%rdx)\n"                                                              \
    "    movzwl %c[id](%%r9), %%eax\n"                                                        \
    "    movw %%ax, (%%rdx)\n"                                                                \
    "    xorl %%ecx, %%ecx\n"                                                                 \
    "    cmpl %c[context_size](%%r9), %%ecx\n"                                                \
    "    je 8f\n"                                                                             \
    "    movl %c[context_offset](%%r9), %%eax\n"                                              \
    "    addq " base ", %%rax\n"                                                              \
    "5:  movdqu " displacement "(%%rax, %%rcx), %%xmm0\n"                                     \
    "    movdqu %%xmm0, 6(%%rdx, %%rcx)\n"                                                    \
    "    addl $16, %%ecx\n"                                                                   \
    "    cmpl %c[context_size](%%r9), %%ecx\n"                                                \
    "    jb 5b\n"                                                                             \
    "    movl %c[context_size](%%r9), %%eax\n"                                                \
    "    addq %%rax, %%rdx\n"                                                                 \
    "    xorl %%ecx, %%ecx\n"                                                                 \
    "    jmp 8f\n"                                                                            \
    "6:  movq (%[values], %%rcx, 8), %%rax\n"   /* a string */                                \
    "    testq %%rax, %%rax\n"                                                                \
    "    jz %l[failed]\n"                                                                     \
    "    movq %%rcx, %%xmm2\n"                                                                \
    "61: movl %%eax, %%ecx\n"                                                                 \
    "    andl $4095, %%ecx\n"                                                                 \
    "    cmpl $4096 - 16, %%ecx\n"                                                            \
    "    ja %l[failed]\n"                                                                     \
    "    leal (%%r11, %%rdx), %%ecx\n"                                                        \
    "    andl %c[block_mask](%%r9), %%ecx\n"                                                  \
    "    cmpl %c[last_offset](%%r9), %%ecx\n"                                                 \
    "    ja %l[failed]\n"                                                                     \
    "    movdqu (%%rax), %%xmm0\n"                                                            \
    "    movdqu %%xmm0, 6(%%rdx)\n"                                                           \
    "    addq $16, %%rax\n"                                                                   \
    "    addq $16, %%rdx\n"                                                                   \
    "    pxor %%xmm1, %%xmm1\n"                                                               \
    "    pcmpeqb %%xmm0, %%xmm1\n"                                                            \
    "    pmovmskb %%xmm1, %%ecx\n"                                                            \
    "    testl %%ecx, %%ecx\n"                                                                \
    "    jz 61b\n"                                                                            \
    "    tzcntl %%ecx, %%ecx\n"                                                               \
    "    leaq -15(%%rdx, %%rcx), %%rdx\n"                                                     \
    "    movq %%xmm2, %%rcx\n"                                                                \
    "    jmp 71f\n"                                                                           \
    "7:  movq (%[values], %%rcx, 8), %%xmm0\n"  /* a scalar */                                \
    "    movq %%xmm0, 6(%%rdx)\n"                                                             \
    "    addq %%rax, %%rdx\n"                                                                 \
    "71: incl %%ecx\n"                                                                        \
    "8:  movsbq %c[sizes](%%r9, %%rcx), %%rax\n"                                              \
    "    cmpl $-1, %%eax\n"                                                                   \
    "    jg 7b\n"                                                                             \
    "    jl 6b\n"                                                                             \
    "    movabsq $(1 << 41) + 6, %%rax\n"                                                     \
    "    addq %%rax, %%r11\n"                                                                 \
    "    addq %%rdx, %%r11\n"                                                                 \
    "    movq %%r11, (%%r10)\n"                                                               \
    "2:\n"

#define ROUTE_OFFSET(name, member) [name] "i"(offsetof(struct word_route, member))
#define WRITE_WORDS_OPERANDS(values)                                                         \
    [values] "r"(values), ROUTE_OFFSET(cpu_count, cpu_count), ROUTE_OFFSET(rings, rings),    \
    ROUTE_OFFSET(block_mask, block_mask), ROUTE_OFFSET(last_offset, last_offset),            \
    ROUTE_OFFSET(data_factor, data_factor), ROUTE_OFFSET(data_bias, data_bias),              \
    ROUTE_OFFSET(ring_mask, ring_mask), ROUTE_OFFSET(context_offset, context_offset),        \
    ROUTE_OFFSET(id, shape.id), ROUTE_OFFSET(context_size, shape.context_size),              \
    ROUTE_OFFSET(sizes, shape.sizes)
#define WRITE_WORDS_CLOBBERS \
    "rax", "rcx", "rdx", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "cc", "memory"

ALWAYS_INLINE bool ring_write_words(const struct word_route *route, struct rseq_area *area,
                                    const void *contexts, const void *values)
{
    __asm__ goto(
        SEQUENCE_BEGIN("%[area]")
        "    movq %[route], %%r9\n"
        "    movl 4(%[area]), %%r10d\n"
        WRITE_WORDS("", "%[contexts]")
        :
        : [area] "r"(area), [route] "rm"(route), [contexts] "rm"(contexts),
          WRITE_WORDS_OPERANDS(values)
        : WRITE_WORDS_CLOBBERS
        : failed);
    return true;
failed:
    return false;
}

/* Copies the bytes at offset %rcx with `move`, and puts %xmm2's bytes in place of NULs. */
#define COPY(move)                            \
    "    " move " (%%rsi, %%rcx), %%xmm0\n"   \
    "    pxor %%xmm1, %%xmm1\n"               \
    "    pcmpeqb %%xmm0, %%xmm1\n"            \
    "    pand %%xmm2, %%xmm1\n"               \
    "    por %%xmm1, %%xmm0\n"                \
    "    " move " %%xmm0, (%%rdi, %%rcx)\n"

/* Each piece is copied from its end, in overlapping moves that stay within its bounds. */
ALWAYS_INLINE bool commit_pieces(const struct commit *commit, uint64_t next_head,
                                 const struct piece *first, const struct piece *end)
{
    __asm__ goto(
        SEQUENCE_BEGIN("%[area]")
        "    cmpl %[cpu], 4(%[area])\n"
        "    jne %l[failed]\n"
        "    cmpq %[head], (%[ring])\n"
        "    jne %l[failed]\n"
        "    cmpq %c[floor](%[ring]), %[time]\n"
        "    jb %l[failed]\n"
        "    movq %[time], (%[time_slot])\n"
        "    movq %[first], %%rdx\n"
        "5:  movq %c[to](%%rdx), %%rdi\n"
        "    movq %c[from](%%rdx), %%rsi\n"
        "    movq %c[size](%%rdx), %%rcx\n"
        "    imull $0x01010101, %c[filler](%%rdx), %%eax\n"
        "    movd %%eax, %%xmm2\n"
        "    pshufd $0, %%xmm2, %%xmm2\n"
        "    subq $16, %%rcx\n"
        "    jb 7f\n"
        "6:\n"
        COPY("movdqu")
        "    subq $16, %%rcx\n"
        "    ja 6b\n"
        "    xorl %%ecx, %%ecx\n"
        COPY("movdqu")
        "    jmp 9f\n"
        "7:  addq $8, %%rcx\n"
        "    js 71f\n"
        COPY("movq")
        "    xorl %%ecx, %%ecx\n"
        COPY("movq")
        "    jmp 9f\n"
        "71: addq $8, %%rcx\n"
        "    jz 9f\n"
        "8:  movzbl -1(%%rsi, %%rcx), %%eax\n"
        "    testl %%eax, %%eax\n"
        "    cmovzl %c[filler](%%rdx), %%eax\n"
        "    movb %%al, -1(%%rdi, %%rcx)\n"
        "    decl %%ecx\n"
        "    jnz 8b\n"
        "9:  addq %[step], %%rdx\n"
        "    cmpq %[end], %%rdx\n"
        "    jb 5b\n"
        "    movq %[next_head], %%rax\n"
        "    movq %%rax, (%[ring])\n"
        "2:\n"
        :
        : [area] "r"(commit->area), [cpu] "r"(commit->cpu), [ring] "r"(commit->ring),
          [head] "r"(commit->head), [time] "r"(commit->time), [time_slot] "r"(commit->time_slot),
          [next_head] "rm"(next_head), [first] "rm"(first), [end] "rm"(end),
          [floor] "i"(offsetof(struct ring, floor)), [to] "i"(offsetof(struct piece, to)),
          [from] "i"(offsetof(struct piece, from)), [size] "i"(offsetof(struct piece, size)),
          [filler] "i"(offsetof(struct piece, filler)), [step] "i"(sizeof(struct piece))
        : "rax", "rcx", "rdx", "rsi", "rdi", "xmm0", "xmm1", "xmm2", "cc", "memory"
        : failed);
    return true;
failed:
    return false;
}

/* clang-format on */
