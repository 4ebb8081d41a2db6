/* The restartable sequences of x86-64, whose stores are all seen in order. See arch.h. */
#pragma once

#define ARCH_HAS_SEQUENCES 1
#define ARCH_CLOCK_SOURCE "tsc"

ALWAYS_INLINE uint64_t read_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/*
 * The sequence runs from label 1 to label 2. Label 3 is its struct rseq_cs, and label 4 is where
 * the kernel resumes after an abort. That must follow glibc's signature, here inside a `ud1`.
 */
#define SEQUENCE_BEGIN                         \
    ".pushsection .data.rel.ro, \"aw\"\n"      \
    ".balign 32\n"                             \
    "3:  .long 0, 0\n"                         \
    "    .quad 1f, 2f - 1f, 4f\n"              \
    ".popsection\n"                            \
    ".pushsection .text.rseq_aborts, \"ax\"\n" \
    "    .byte 0x0f, 0xb9, 0x3d\n"             \
    "    .long 0x53053053\n"                   \
    "4:  jmp %l[failed]\n"                     \
    ".popsection\n"                            \
    "    leaq 3b(%%rip), %%rax\n"              \
    "    movq %%rax, 8(%[area])\n"             \
    "1:  cmpl %[cpu], 4(%[area])\n"            \
    "    jne %l[failed]\n"                     \
    "    cmpq %[head], (%[ring])\n"            \
    "    jne %l[failed]\n"                     \
    "    cmpq %c[floor](%[ring]), %[time]\n"   \
    "    jb %l[failed]\n"                      \
    "    movq %[time], (%[time_slot])\n"

#define SEQUENCE_OPERANDS(commit)                                                     \
    [area] "r"((commit)->area), [cpu] "r"((commit)->cpu), [ring] "r"((commit)->ring), \
        [head] "r"((commit)->head), [time] "r"((commit)->time),                       \
        [time_slot] "r"((commit)->time_slot), [floor] "i"(offsetof(struct ring, floor))

/* clang-format off */
ALWAYS_INLINE bool commit_words(const struct commit *commit, char *out,
                                const struct word_shape *shape, const void *contexts,
                                const void *values)
{
    __asm__ goto(
        SEQUENCE_BEGIN
        "    movzwl %c[id](%[shape]), %%eax\n"
        "    movw %%ax, (%[out])\n"
        "    movl %k[time], 2(%[out])\n"
        "    movl %c[context_size](%[shape]), %%edx\n"
        "    testl %%edx, %%edx\n"
        "    jz 6f\n"
        "    xorl %%ecx, %%ecx\n"
        "5:  movq (%[contexts], %%rcx), %%rax\n"
        "    movq %%rax, 6(%[out], %%rcx)\n"
        "    addl $8, %%ecx\n"
        "    cmpl %%edx, %%ecx\n"
        "    jb 5b\n"
        "6:  addq %[out], %%rdx\n"
        "    xorl %%ecx, %%ecx\n"
        "    cmpl %c[value_count](%[shape]), %%ecx\n"
        "    je 8f\n"
        "7:  movq (%[values], %%rcx, 8), %%rax\n"
        "    movq %%rax, 6(%%rdx)\n"
        "    movzbl %c[sizes](%[shape], %%rcx), %%eax\n"
        "    addq %%rax, %%rdx\n"
        "    incl %%ecx\n"
        "    cmpl %c[value_count](%[shape]), %%ecx\n"
        "    jb 7b\n"
        "8:  movq %c[increment](%[shape]), %%rax\n"
        "    addq %[head], %%rax\n"
        "    movq %%rax, (%[ring])\n"
        "2:\n"
        :
        : SEQUENCE_OPERANDS(commit), [out] "r"(out), [shape] "r"(shape), [contexts] "r"(contexts),
          [values] "r"(values), [id] "i"(offsetof(struct word_shape, id)),
          [context_size] "i"(offsetof(struct word_shape, context_size)),
          [value_count] "i"(offsetof(struct word_shape, value_count)),
          [sizes] "i"(offsetof(struct word_shape, sizes)),
          [increment] "i"(offsetof(struct word_shape, head_increment))
        : "rax", "rcx", "rdx", "cc", "memory"
        : failed);
    return true;
failed:
    return false;
}

/* Copies 16 bytes at offset %rcx, with %xmm2's bytes in place of NULs. */
#define COPY_16                           \
    "    movdqu (%%rsi, %%rcx), %%xmm0\n" \
    "    pxor %%xmm1, %%xmm1\n"           \
    "    pcmpeqb %%xmm0, %%xmm1\n"        \
    "    pand %%xmm2, %%xmm1\n"           \
    "    por %%xmm1, %%xmm0\n"            \
    "    movdqu %%xmm0, (%%rdi, %%rcx)\n"

/* Each piece is copied from its end, and never read or written beyond its bounds. */
ALWAYS_INLINE bool commit_pieces(const struct commit *commit, uint64_t next_head,
                                 const struct piece *first, const struct piece *end)
{
    __asm__ goto(
        SEQUENCE_BEGIN
        "    movq %[first], %%rdx\n"
        "5:  movq %c[to](%%rdx), %%rdi\n"
        "    movq %c[from](%%rdx), %%rsi\n"
        "    movq %c[size](%%rdx), %%rcx\n"
        "    subq $16, %%rcx\n"
        "    jb 7f\n"
        "    imull $0x01010101, %c[filler](%%rdx), %%eax\n"
        "    movd %%eax, %%xmm2\n"
        "    pshufd $0, %%xmm2, %%xmm2\n"
        "6:\n" COPY_16
        "    subq $16, %%rcx\n"
        "    ja 6b\n"
        "    xorl %%ecx, %%ecx\n" COPY_16
        "    jmp 9f\n"
        "7:  addq $16, %%rcx\n"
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
        : SEQUENCE_OPERANDS(commit), [next_head] "rm"(next_head), [first] "rm"(first),
          [end] "rm"(end), [to] "i"(offsetof(struct piece, to)),
          [from] "i"(offsetof(struct piece, from)), [size] "i"(offsetof(struct piece, size)),
          [filler] "i"(offsetof(struct piece, filler)), [step] "i"(sizeof(struct piece))
        : "rax", "rcx", "rdx", "rsi", "rdi", "xmm0", "xmm1", "xmm2", "cc", "memory"
        : failed);
    return true;
failed:
    return false;
}
/* clang-format on */
