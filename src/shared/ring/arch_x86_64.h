/* The counter and the general commit of x86-64, whose stores are all seen in order. See arch.h. */
#pragma once

#define ARCH_HAS_SEQUENCES 1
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
        "    cmpq %c[last_time](%[ring]), %[time]\n"
        "    jb %l[failed]\n"
        "    movq %[time], %c[last_time](%[ring])\n"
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
          [head] "r"(commit->head), [time] "r"(commit->time),
          [last_time] "i"(offsetof(struct ring, last_time)),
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
