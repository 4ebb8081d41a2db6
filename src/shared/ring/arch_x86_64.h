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
               offsetof(struct ring, anchors) == 64 && sizeof(struct anchor) == 32 &&
               RING_ANCHOR_SHIFT == 40 && RING_COUNT_SHIFT == 41,
               "WRITE_WORDS spells these out");

/*
 * The start of a record, within a sequence. It takes the route in %r9 and the CPU in %r10, stores
 * the header, and leaves the ring in %r10, its head in %r11 and the record's address in %rdx.
 *
 * An anchor is published with a record and lasts a millisecond, so while it holds, the last record
 * is recent enough for a compact header.
 */
#define BEGIN_WORDS                                                                                \
    "    cmpl %c[cpu_count](%%r9), %%r10d\n"                                                       \
    "    jae %l[failed]\n"                                                                         \
    "    shlq $9, %%r10\n"                                                                         \
    "    addq %c[rings](%%r9), %%r10\n"            /* ring */                                      \
    "    movq (%%r10), %%r11\n"                    /* head */                                      \
    "    movzbl 5(%%r10), %%ecx\n"                 /* its anchor bit, then its parity */           \
    "    rdtsc\n"                                                                                  \
    "    shlq $32, %%rdx\n"                                                                        \
    "    orq %%rdx, %%rax\n"                                                                       \
    "    leal (, %%rcx, 4), %%edx\n"                                                               \
    "    andl $4, %%edx\n"                                                                         \
    "    subq 64(%%r10, %%rdx, 8), %%rax\n"                                                        \
    "    cmpq 88(%%r10, %%rdx, 8), %%rax\n"                                                        \
    "    jae %l[failed]\n"                                                                         \
    "    imulq 80(%%r10, %%rdx, 8), %%rax\n"                                                       \
    "    shrq $32, %%rax\n"                                                                        \
    "    addq 72(%%r10, %%rdx, 8), %%rax\n"        /* time */                                      \
    "    andl $2, %%ecx\n"                                                                         \
    "    cmpq 8(%%r10, %%rcx, 4), %%rax\n"                                                         \
    "    jb %l[failed]\n"                                                                          \
    "    cmpq 24(%%r10), %%rax\n"                                                                  \
    "    jb %l[failed]\n"                                                                          \
    "    xorl $2, %%ecx\n"                                                                         \
    "    movq %%rax, 8(%%r10, %%rcx, 4)\n"                                                         \
    "    movl %c[block_mask](%%r9), %%edx\n"                                                       \
    "    andl %%r11d, %%edx\n"                                                                     \
    "    cmpl %c[last_offset](%%r9), %%edx\n"                                                      \
    "    ja %l[failed]\n"                                                                          \
    "    movq %c[data_factor](%%r9), %%rdx\n"                                                      \
    "    imulq %%r10, %%rdx\n"                                                                     \
    "    addq %c[data_bias](%%r9), %%rdx\n"                                                        \
    "    movq %c[ring_mask](%%r9), %%rcx\n"                                                        \
    "    andq %%r11, %%rcx\n"                                                                      \
    "    addq %%rcx, %%rdx\n"                      /* out */                                       \
    "    movl %%eax, 2(%%rdx)\n"                                                                   \
    "    movzwl %c[id](%%r9), %%eax\n"                                                             \
    "    movw %%ax, (%%rdx)\n"

/*
 * All of write.h's ring_write_words(), as the end of a sequence, so nothing that it reads needs to
 * be checked again. It also takes the address of the thread's cached contexts, as a displacement
 * and a base.
 *
 * A string goes straight into the ring, a vector at a time, and ends where that copy has a NUL. So
 * it may change meanwhile. One near the end of its page or of the block is left to ring_write().
 */
#define WRITE_WORDS(displacement, base)                                                            \
    BEGIN_WORDS                                                                                    \
    "    xorl %%eax, %%eax\n"                      /* the sum of the steps since `out` */          \
    "    xorl %%ecx, %%ecx\n"                      /* the value's index */                         \
    "    cmpl %c[context_size](%%r9), %%ecx\n"                                                     \
    "    je 8f\n"                                                                                  \
    "    movl %c[context_offset](%%r9), %%eax\n"                                                   \
    "    addq " base ", %%rax\n"                                                                   \
    "5:  movdqu " displacement "(%%rax, %%rcx), %%xmm0\n"                                          \
    "    movdqu %%xmm0, 6(%%rdx, %%rcx)\n"                                                         \
    "    addl $16, %%ecx\n"                                                                        \
    "    cmpl %c[context_size](%%r9), %%ecx\n"                                                     \
    "    jb 5b\n"                                                                                  \
    "    xorl %%eax, %%eax\n"                                                                      \
    "    xorl %%ecx, %%ecx\n"                                                                      \
    "    jmp 8f\n"                                                                                 \
    "6:  leaq -%c[stop](%%rdx, %%rax), %%rdx\n"    /* a string, which moves `out` and the head */  \
    "    movq (%[values], %%rcx, 8), %%rax\n"                                                      \
    "    testq %%rax, %%rax\n"                                                                     \
    "    jz %l[failed]\n"                                                                          \
    "    movq %%rcx, %%xmm2\n"                                                                     \
    "61: movl %%eax, %%ecx\n"                                                                      \
    "    andl $4095, %%ecx\n"                                                                      \
    "    cmpl $4096 - 16, %%ecx\n"                                                                 \
    "    ja %l[failed]\n"                                                                          \
    "    movl %c[block_mask](%%r9), %%ecx\n"                                                       \
    "    andl %%r11d, %%ecx\n"                                                                     \
    "    cmpl %c[last_offset](%%r9), %%ecx\n"                                                      \
    "    ja %l[failed]\n"                                                                          \
    "    movdqu (%%rax), %%xmm0\n"                                                                 \
    "    movdqu %%xmm0, (%%rdx)\n"                                                                 \
    "    addq $16, %%rax\n"                                                                        \
    "    addq $16, %%rdx\n"                                                                        \
    "    addq $16, %%r11\n"                                                                        \
    "    pxor %%xmm1, %%xmm1\n"                                                                    \
    "    pcmpeqb %%xmm0, %%xmm1\n"                                                                 \
    "    pmovmskb %%xmm1, %%ecx\n"                                                                 \
    "    testl %%ecx, %%ecx\n"                                                                     \
    "    jz 61b\n"                                                                                 \
    "    tzcntl %%ecx, %%ecx\n"                                                                    \
    "    leaq -15(%%rdx, %%rcx), %%rdx\n"                                                          \
    "    leaq -15(%%r11, %%rcx), %%r11\n"                                                          \
    "    movq %%xmm2, %%rcx\n"                                                                     \
    "    xorl %%eax, %%eax\n"                                                                      \
    "    jmp 71f\n"                                                                                \
    "7:  movq (%[values], %%rcx, 8), %%xmm0\n"     /* a scalar */                                  \
    "    movq %%xmm0, (%%rdx, %%rax)\n"                                                            \
    "71: incl %%ecx\n"                                                                             \
    "8:  addw %c[steps](%%r9, %%rcx, 2), %%ax\n"                                                   \
    "    jge 7b\n"                                                                                 \
    "    cmpl %c[value_count](%%r9), %%ecx\n"                                                      \
    "    jne 6b\n"                                                                                 \
    "    addq %c[head_increment](%%r9), %%r11\n"                                                   \
    "    movq %%r11, (%%r10)\n"                                                                    \
    "2:\n"

#define ROUTE_OFFSET(name, member) [name] "i"(offsetof(struct word_route, member))
#define WRITE_WORDS_OPERANDS(values) [values] "r"(values), WORD_ROUTE_OPERANDS
#define WORD_ROUTE_OPERANDS                                                                  \
    ROUTE_OFFSET(cpu_count, cpu_count), ROUTE_OFFSET(rings, rings),                          \
    ROUTE_OFFSET(block_mask, block_mask), ROUTE_OFFSET(last_offset, last_offset),            \
    ROUTE_OFFSET(data_factor, data_factor), ROUTE_OFFSET(data_bias, data_bias),              \
    ROUTE_OFFSET(ring_mask, ring_mask), ROUTE_OFFSET(context_offset, context_offset),        \
    ROUTE_OFFSET(id, shape.id), ROUTE_OFFSET(context_size, shape.context_size),              \
    ROUTE_OFFSET(value_count, shape.value_count), ROUTE_OFFSET(steps, steps),                \
    ROUTE_OFFSET(head_increment, shape.head_increment), [stop] "i"(WORD_STEP_STOP)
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
                                 const struct record_piece *first, const struct record_piece *end)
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
          [floor] "i"(offsetof(struct ring, floor)), [to] "i"(offsetof(struct record_piece, to)),
          [from] "i"(offsetof(struct record_piece, from)), [size] "i"(offsetof(struct record_piece, size)),
          [filler] "i"(offsetof(struct record_piece, filler)), [step] "i"(sizeof(struct record_piece))
        : "rax", "rcx", "rdx", "rsi", "rdi", "xmm0", "xmm1", "xmm2", "cc", "memory"
        : failed);
    return true;
failed:
    return false;
}

/* clang-format on */
