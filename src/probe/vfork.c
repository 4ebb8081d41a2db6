/*
 * The child of vfork runs on its parent thread's storage. It sees the parent's CPU number, but
 * the kernel restarts no sequence for it, so it must write to lanes. libc gives no hook for that.
 */
#include "probe/private.h"
#include "probe/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

static void (*follower)(bool is_over);

void sillage_private_follow_vfork(void (*follow)(bool is_over))
{
    STORE(&follower, follow, RELAXED);
}

#if ARCH_HAS_SEQUENCES
void vfork_begin(void);
int vfork_end(long result);

static void forget_identity(void)
{
    thread_forget_binding();
    this_thread.contexts.valid = 0;
}

__attribute__((used)) void vfork_begin(void)
{
    if (!this_thread.vfork_depth++ && LOAD(&follower, RELAXED))
        follower(false);
    forget_identity();
}

__attribute__((used)) int vfork_end(long result)
{
    if (!--this_thread.vfork_depth && LOAD(&follower, RELAXED))
        follower(true);
    forget_identity();
    if (result >= 0)
        return (int)result;
    errno = (int)-result;
    return -1;
}
#endif

#if defined(__x86_64__) && defined(__LP64__)
_Static_assert(SYS_vfork == 58, "the number is spelt out below");

/* The child overwrites the stack, so the return address crosses the call in a register. */
__asm__(".pushsection .text\n"
        ".globl vfork\n"
        ".type vfork, @function\n"
        "vfork:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    pushq %rax\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    call vfork_begin\n"
        "    popq %rax\n"
        "    popq %rdi\n"
        "    .cfi_adjust_cfa_offset -16\n"
        "    .cfi_register %rip, %rdi\n"
        "    movl $58, %eax\n"
        "    syscall\n"
        "    testq %rax, %rax\n"
        "    jnz 1f\n"
        "    jmp *%rdi\n"
        "1:  pushq %rdi\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .cfi_restore %rip\n"
        "    movq %rax, %rdi\n"
        "    jmp vfork_end\n"
        "    .cfi_endproc\n"
        ".size vfork, . - vfork\n"
        ".popsection\n");
#elif ARCH_HAS_SEQUENCES && defined(__aarch64__)
_Static_assert(SYS_clone == 220 && (CLONE_VM | CLONE_VFORK | SIGCHLD) == 0x4111,
               "the numbers are spelt out below");

/* The child overwrites the stack, so nothing is on it during the call. `hint 34` is `bti c`. */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl vfork\n"
        ".type vfork, %function\n"
        "vfork:\n"
        "    .cfi_startproc\n"
        "    hint 34\n"
        "    str x30, [sp, #-16]!\n"
        "    .cfi_adjust_cfa_offset 16\n"
        "    .cfi_rel_offset x30, 0\n"
        "    bl vfork_begin\n"
        "    ldr x30, [sp], #16\n"
        "    .cfi_adjust_cfa_offset -16\n"
        "    .cfi_restore x30\n"
        "    mov x0, #0x4111\n"
        "    mov x1, sp\n"
        "    mov x8, #220\n"
        "    svc #0\n"
        "    cbz x0, 1f\n"
        "    b vfork_end\n"
        "1:  ret\n"
        "    .cfi_endproc\n"
        ".size vfork, . - vfork\n"
        ".popsection\n");
#endif
