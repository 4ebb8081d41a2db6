/* Starts of functions that a compiler seldom makes, and a caller that relies on every register. */
#include "counted.h"

#include <execinfo.h>
#include <string.h>
#include <sys/mman.h>

#define FUNCTION(name, body)                                                          \
    __asm__(".text\n.balign 16\n.globl " #name "\n.type " #name ", %function\n" #name \
            ":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", . - " #name "\n")

long branches_first(long), reads_first(void), calls_first(long (*)(void)), jumps_first(void);
long loops_to_start(long), reads_return(void), tiny(void);
/* Loads the registers from `before`, calls untouched(), and stores them in `after`. */
void pass_registers(const void *before, void *after);

long answer = 42;

#ifdef __x86_64__
#define EACH_VECTOR(text) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr\n"
#define EACH_INTEGER(text) \
    ".set at, 512\n.irp n, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n" text "\n.set at, at + 8\n.endr\n"
#define EITHER_WIDTH(wide, narrow) \
    "cmpl $0, has_avx(%rip); je 1f\n" EACH_VECTOR(wide) "jmp 2f\n1:\n" EACH_VECTOR(narrow) "2:\n"

int has_avx;

FUNCTION(branches_first, "testl %edi, %edi; jz 1f; movl $7, %eax; ret; 1: movl $9, %eax; ret");
FUNCTION(reads_first, "cmpq $42, answer(%rip); sete %al; movzbl %al, %eax; ret");
FUNCTION(calls_first, "subq $8, %rsp; .cfi_def_cfa_offset 16; call *%rdi; addq $8, %rsp\n"
                      ".cfi_def_cfa_offset 8; ret");
FUNCTION(jumps_first, "jmp reads_first");
FUNCTION(loops_to_start, "1: decq %rdi; jnz 1b; movl $3, %eax; ret");
FUNCTION(reads_return, "movq (%rsp), %rax; nop; ret");
FUNCTION(tiny, "xorl %eax, %eax; ret");
FUNCTION(untouched, "nopl 0(%rax, %rax); nop; ret");
/* clang-format off */
FUNCTION(pass_registers,
    "pushq %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
    "pushq %rsi; .cfi_def_cfa_offset 24; movq %rdi, %rbx\n"
    EITHER_WIDTH("vmovdqu 32 * \\n(%rbx), %ymm\\n", "movdqu 32 * \\n(%rbx), %xmm\\n")
    "movb 600(%rbx), %al; addb $128, %al\n"
    EACH_INTEGER("movq at(%rbx), %\\n")
    "call untouched; popq %rbx; .cfi_def_cfa_offset 16\n"
    "setc 600(%rbx); seto 601(%rbx); setz 602(%rbx)\n"
    EACH_INTEGER("movq %\\n, at(%rbx)")
    EITHER_WIDTH("vmovdqu %ymm\\n, 32 * \\n(%rbx)", "movdqu %xmm\\n, 32 * \\n(%rbx)")
    "popq %rbx; .cfi_def_cfa_offset 8; ret");
/* clang-format on */
#else
#define EACH_VECTOR(text) \
    ".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" text "\n.endr\n"
#define EACH_INTEGER(text) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n" text "\n.endr\n"

FUNCTION(branches_first, "cbz x0, 1f; mov x0, #7; ret; 1: mov x0, #9; ret");
FUNCTION(reads_first, "adrp x0, answer; ldr x0, [x0, :lo12:answer]; cmp x0, #42; cset x0, eq; ret");
FUNCTION(calls_first,
         "hint 25; .cfi_negate_ra_state; str x30, [sp, #-16]!; .cfi_def_cfa_offset 16\n"
         ".cfi_offset x30, -16; blr x0; ldr x30, [sp], #16; hint 29; ret");
FUNCTION(jumps_first, "b reads_first");
FUNCTION(loops_to_start, "1: subs x0, x0, #1; b.ne 1b; mov x0, #3; ret");
FUNCTION(reads_return, "mov x0, x30; ret");
FUNCTION(tiny, "hint 34; mov x0, #0; ret");
FUNCTION(untouched, "ret");
/* clang-format off */
FUNCTION(pass_registers,
    "stp x19, x30, [sp, #-32]!; .cfi_def_cfa_offset 32; .cfi_offset x30, -24\n"
    "str x1, [sp, #16]; mov x19, x0; ldrb w0, [x19, #700]; cmp w0, #128\n"
    EACH_VECTOR("ldr q\\n, [x19, #16 * \\n]")
    EACH_INTEGER("ldr x\\n, [x19, #512 + 8 * \\n]")
    "bl untouched; ldr x19, [sp, #16]\n"
    EACH_VECTOR("str q\\n, [x19, #16 * \\n]")
    EACH_INTEGER("str x\\n, [x19, #512 + 8 * \\n]")
    "mrs x0, nzcv; str x0, [x19, #704]; ldp x19, x30, [sp], #32; ret");
/* clang-format on */
#endif

extern const char __executable_start[], etext[];

KEPT static long is_called_from(const char *code)
{
    void *frames[2];

    return backtrace(frames, 2) == 2 && (size_t)((char *)frames[1] - code) < 64;
}

static void call_from_generated_code(void)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
#else
    static const unsigned code[] = {0xf81f0ffe, 0xd63f0020, 0xf84107fe, 0xd65f03c0};
#endif
    char *page =
        mmap(NULL, 64, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    CHECK(((long (*)(const char *, long (*)(const char *)))page)(page, is_called_from));
}

int main(int argc, char **argv)
{
    unsigned char before[1024], after[1024] = {0};
    unsigned long digest = 0;

#ifdef __x86_64__
    has_avx = __builtin_cpu_supports("avx");
#endif
    if (argc > 1 && strcmp(argv[1], "generated") == 0)
        call_from_generated_code();
    for (int round = 0; round < 256; round++) {
        CHECK(branches_first(0) == 9 && branches_first(1) == 7);
        CHECK(calls_first(reads_first) == 1 && jumps_first() == 1);
        CHECK(loops_to_start(5) == 3 && tiny() == 0);
        CHECK(reads_return() > (long)__executable_start && reads_return() < (long)etext);
        for (size_t index = 0; index < sizeof before; index++)
            before[index] = index * 7 + index / 256 + round;
        pass_registers(before, after);
        for (size_t index = 0; index < sizeof after; index++)
            digest = digest * 31 + after[index];
    }
    printf("registers %lx\n", digest);
    puts("calls branches_first 512\ncalls reads_first 512\ncalls calls_first 256\n"
         "calls jumps_first 256\ncalls tiny 256\ncalls untouched 256\n"
         "calls loops_to_start 0\ncalls reads_return 0");
    return 0;
}
