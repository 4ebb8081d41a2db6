/* processor.h for x86-64. */
#include "session/attach/errand_layout.h"
#include "session/attach/tracee.h"

#include <cpuid.h>
#include <elf.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
    CALL_INSTRUCTION_SIZE = 2,
    DIRECTION_FLAG = 0x400,
    USER_CODE_SEGMENT = 0x33,
    /* In uc_flags: the frame has an XSAVE area, and a stack segment that must be restored. */
    FRAME_HAS_ALL = 7,
    /* An XSAVE area has the x87's and SSE's registers, then a header, then the other features. */
    XSAVE_SOFTWARE_BYTES = 464,
    XSAVE_HEADER = 512,
    XSAVE_LEAST_SIZE = 576,
    XSAVE_ALIGNMENT = 64,
    XSAVE_FIRST_FEATURES = 3,
    CPUID_XSAVE = 0xd,
    REGISTERS_OF_SHADOW_STACK = 0x204,
};

/* What the kernel's own ucontext has of libc's. */
#define KERNEL_CONTEXT_SIZE (offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t))

const bool processor_can_attach = true;
const size_t signal_frame_reach = KERNEL_CONTEXT_SIZE;

/* rbx is the errand, r12 the frame, r13 the errand's own stack, and r14 the step. */
__asm__(".pushsection .rodata\n" ERRAND_CONSTANTS "errand_code:\n"
        "    lea BLOCKED(%rbx), %rsi\n"
        "    call 4f\n"
        "    mov %rsp, %r12\n"
        "    xor %edi, %edi\n"
        "    mov $STACK_SIZE, %esi\n"
        "    mov $READ_AND_WRITE, %edx\n"
        "    mov $PRIVATE_STACK, %r10d\n"
        "    or $-1, %r8\n"
        "    xor %r9d, %r9d\n"
        "    mov $MMAP, %eax\n"
        "    syscall\n"
        "    test %rax, %rax\n"
        "    js 2f\n"
        "    mov %rax, %r13\n"
        "    mov PC(%rbx), %rax\n"
        "    mov %rax, STACK_SIZE-16(%r13)\n"
        "    lea STACK_SIZE-16(%r13), %rsp\n"
        "    mov STEPS(%rbx), %r14\n"
        "1:  mov ARGUMENTS(%r14), %rdi\n"
        "    mov ARGUMENTS+8(%r14), %rsi\n"
        "    mov ARGUMENTS+16(%r14), %rdx\n"
        "    xor %eax, %eax\n"
        "    call *FUNCTION(%r14)\n"
        "    mov DESTINATION(%r14), %rdi\n"
        "    mov ADDEND(%r14), %rsi\n"
        "    add %rax, %rsi\n"
        "    mov %rsi, (%rdi)\n"
        "    test %rax, TESTED(%r14)\n"
        "    mov NEXT(%r14), %rax\n"
        "    cmovz NEXT_IF_ZERO(%r14), %rax\n"
        "    mov %rax, %r14\n"
        "    test %rax, %rax\n"
        "    jnz 1b\n"
        "    mov %r12, %rsp\n"
        "    mov %r13, %rdi\n"
        "    mov $STACK_SIZE, %esi\n"
        "    mov $MUNMAP, %eax\n"
        "    syscall\n"
        "2:  mov $GETPID, %eax\n"
        "    syscall\n"
        "errand_code_meeting:\n"
        "    mov RESULT_OF_RESTART(%rbx), %r14\n"
        "    test %r14, %r14\n"
        "    jz 3f\n"
        "    lea MASK(%rbx), %rsi\n"
        "    call 4f\n"
        "    mov $RESTART, %eax\n"
        "    syscall\n"
        "    mov %rax, (%r14)\n"
        "3:  mov $SIGRETURN, %eax\n"
        "    syscall\n"
        "4:  mov $SET_MASK, %edi\n"
        "    xor %edx, %edx\n"
        "    mov $8, %r10d\n"
        "    mov $SIGPROCMASK, %eax\n"
        "    syscall\n"
        "    ret\n"
        "errand_code_copy:\n"
        "    mov %rdx, %rcx\n"
        "    rep movsb\n"
        "    ret\n"
        "errand_code_end:\n"
        ".popsection\n");

static struct user_regs_struct named(const struct thread_registers *registers)
{
    struct user_regs_struct values;

    memcpy(&values, registers->words, sizeof values);
    return values;
}

static bool write_named(pid_t thread, const struct user_regs_struct *values)
{
    return tracee_write_registers(thread, NT_PRSTATUS, values, sizeof *values);
}

bool processor_read(pid_t thread, struct thread_registers *registers)
{
    struct user_regs_struct values;

    if (tracee_read_registers(thread, NT_PRSTATUS, &values, sizeof values) != sizeof values)
        return false;
    *registers = (struct thread_registers){
        .pc = values.rip,
        .sp = values.rsp,
        .thread_pointer = values.fs_base,
        .call = {(long)values.orig_rax < 0 ? NO_CALL : (long)values.orig_rax,
                 .arguments = {values.rdi, values.rsi}},
        .result = (long)values.rax,
    };
    memcpy(registers->words, &values, sizeof values);
    return true;
}

bool processor_move(pid_t thread, struct thread_registers *registers, uint64_t pc)
{
    struct user_regs_struct values = named(registers);

    registers->pc = values.rip = pc;
    return write_named(thread, &values);
}

void processor_hide_interruption(struct tracee *tracee)
{
    struct thread_registers registers;

    if (!processor_read(tracee->thread, &registers) || registers.call.number == NO_CALL ||
        registers.call.number == SYS_close || registers.result != -EINTR)
        return;

    struct user_regs_struct values = named(&registers);
    values.rax = RESTART_UNLESS_HANDLER_RUNS;
    write_named(tracee->thread, &values);
}

/* The kernel decides on a restart only after the stop, so these two have nothing to do. */
void processor_before_release(struct tracee *tracee)
{
    (void)tracee;
}

bool processor_finish_call(struct tracee *tracee, struct thread_registers *registers)
{
    (void)tracee, (void)registers;
    return true;
}

/* The kernel takes no larger an area than the thread's own, which lacks features never used. */
static uint32_t size_of_features(uint64_t features)
{
    uint32_t end = XSAVE_LEAST_SIZE, size, offset, flags, unused;

    for (unsigned feature = 2; feature < 64; feature++) {
        if (features >> feature & 1 &&
            __get_cpuid_count(CPUID_XSAVE, feature, &size, &offset, &flags, &unused) &&
            offset + size > end)
            end = offset + size;
    }
    return end;
}

static void append_xsave_area(struct buffer *out, const struct buffer *registers)
{
    struct _fpx_sw_bytes software = {.magic1 = FP_XSTATE_MAGIC1};
    const size_t start = out->size;

    if (registers->size < XSAVE_LEAST_SIZE) {
        buffer_append(out, registers->data, XSAVE_SOFTWARE_BYTES);
        buffer_append(out, &(struct _fpx_sw_bytes){0}, sizeof software);
        return;
    }
    memcpy(&software.xstate_bv, registers->data + XSAVE_HEADER, sizeof software.xstate_bv);
    software.xstate_bv |= XSAVE_FIRST_FEATURES;
    software.xstate_size = size_of_features(software.xstate_bv);
    software.extended_size = software.xstate_size + FP_XSTATE_MAGIC2_SIZE;
    buffer_append(out, registers->data, software.xstate_size);
    buffer_append(out, &(uint32_t){FP_XSTATE_MAGIC2}, FP_XSTATE_MAGIC2_SIZE);
    memcpy(out->data + start + XSAVE_SOFTWARE_BYTES, &software, sizeof software);
}

static void fill_context(const struct thread_registers *registers, greg_t *saved)
{
    const struct user_regs_struct values = named(registers);
    const bool calls_again =
        registers_await_restart(registers) && registers->result != RESTART_WITH_TIME_LEFT;
    const uint64_t in_order[] = {
        values.r8,  values.r9,  values.r10, values.r11, values.r12, values.r13,
        values.r14, values.r15, values.rdi, values.rsi, values.rbp, values.rbx,
        values.rdx, values.rax, values.rcx, values.rsp, values.rip, values.eflags,
    };

    memcpy(saved, in_order, sizeof in_order);
    saved[REG_CSGSFS] = (greg_t)(values.cs | values.ss << 48);
    if (calls_again) {
        saved[REG_RAX] = registers->call.number;
        saved[REG_RIP] -= CALL_INSTRUCTION_SIZE;
    }
}

bool processor_make_frame(pid_t thread, const struct thread_registers *registers, uint64_t mask,
                          uint64_t top, struct return_frame *frame)
{
    /* The kernel expects room for a siginfo_t between the context and the XSAVE area. */
    const size_t area_offset =
        (KERNEL_CONTEXT_SIZE + sizeof(siginfo_t) + XSAVE_ALIGNMENT - 1) & -(size_t)XSAVE_ALIGNMENT;
    ucontext_t context = {.uc_flags = FRAME_HAS_ALL, .uc_stack.ss_flags = KEEP_SIGNAL_STACK};

    if (named(registers).cs != USER_CODE_SEGMENT ||
        tracee_read_registers(thread, REGISTERS_OF_SHADOW_STACK, &(uint64_t){0},
                              sizeof(uint64_t)) ||
        (!tracee_read_all_registers(thread, NT_X86_XSTATE, &frame->vector_registers) &&
         !tracee_read_all_registers(thread, NT_PRFPREG, &frame->vector_registers)))
        return false;
    fill_context(registers, context.uc_mcontext.gregs);
    memcpy(&context.uc_sigmask, &mask, sizeof mask);
    buffer_append(&frame->bytes, &context, area_offset);
    append_xsave_area(&frame->bytes, &frame->vector_registers);

    frame->sp = frame->address = (top - frame->bytes.size) & -(uint64_t)XSAVE_ALIGNMENT;
    frame->result = frame->address + offsetof(ucontext_t, uc_mcontext.gregs[REG_RAX]);
    memcpy(frame->bytes.data + offsetof(ucontext_t, uc_mcontext.fpregs),
           &(uint64_t){frame->address + area_offset}, sizeof(uint64_t));
    return true;
}

bool processor_start_errand(pid_t thread, const struct thread_registers *registers, uint64_t pc,
                            uint64_t sp, uint64_t errand)
{
    struct user_regs_struct values = named(registers);

    values.rip = pc;
    values.rsp = sp;
    values.rbx = errand;
    values.orig_rax = NO_CALL;
    values.eflags &= ~(uint64_t)DIRECTION_FLAG;
    return write_named(thread, &values);
}

bool processor_return_to_call(pid_t thread, const struct thread_registers *registers,
                              const struct return_frame *frame)
{
    const struct user_regs_struct values = named(registers);
    const struct buffer *vector = &frame->vector_registers;

    return tracee_write_registers(thread,
                                  vector->size < XSAVE_LEAST_SIZE ? NT_PRFPREG : NT_X86_XSTATE,
                                  vector->data, vector->size) &&
           write_named(thread, &values);
}

bool processor_find_signal_frame(const void *bytes, uint64_t address, uint64_t *pc, uint64_t *mask)
{
    uint64_t area;
    ucontext_t context;

    memcpy(&area, (const char *)bytes + offsetof(ucontext_t, uc_mcontext.fpregs), sizeof area);
    if (area - address > sizeof context)
        return false;
    memcpy(&context, bytes, KERNEL_CONTEXT_SIZE);
    *pc = context.uc_mcontext.gregs[REG_RIP];
    memcpy(mask, &context.uc_sigmask, sizeof *mask);
    return (context.uc_flags | 1) == FRAME_HAS_ALL && !context.uc_link &&
           (uint16_t)context.uc_mcontext.gregs[REG_CSGSFS] == USER_CODE_SEGMENT;
}
