/*
 * processor.h for arm64. Here the kernel prepares a call's restart before the thread stops: it has
 * put back the first argument and stepped back to the `svc`, and does not show why.
 */
#include "session/attach/errand_layout.h"
#include "session/attach/tracee.h"

#include <asm/ptrace.h>
#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
    INSTRUCTION_SIZE = 4,
    /* The kind of the last branch, which the processor checks against the next instruction. */
    BRANCH_TYPE = 3 << 10,
    REGISTERS_OF_STREAMING = 0x40b,
    REGISTERS_OF_SHADOW_STACK = 0x410,
    /* Among the words of struct user_pt_regs. */
    CALL_NUMBER = 8,
    SP = 31,
    PC = 32,
    PSTATE = 33,
    WORD_COUNT = 34,
};

#define SVC UINT32_C(0xd4000001)

struct signal_frame {
    siginfo_t information;
    ucontext_t context;
};

const bool processor_can_attach = true;
const size_t signal_frame_reach =
    offsetof(ucontext_t, uc_mcontext.__reserved) + sizeof(struct _aarch64_ctx);

/* x19 is the errand, x20 the frame, x21 the errand's own stack, and x22 the step. */
__asm__(".pushsection .rodata\n.balign 4\n" ERRAND_CONSTANTS "errand_code:\n"
        "    add x1, x19, BLOCKED\n"
        "    bl 4f\n"
        "    mov x20, sp\n"
        "    mov x0, 0\n"
        "    mov x1, STACK_SIZE\n"
        "    mov x2, READ_AND_WRITE\n"
        "    mov x3, PRIVATE_STACK & 0xffff\n"
        "    movk x3, PRIVATE_STACK >> 16, lsl 16\n"
        "    mov x4, -1\n"
        "    mov x5, 0\n"
        "    mov x8, MMAP\n"
        "    svc 0\n"
        "    tbnz x0, 63, 2f\n"
        "    mov x21, x0\n"
        "    add sp, x21, STACK_SIZE\n"
        "    ldr x22, [x19, STEPS]\n"
        "1:  ldp x9, x0, [x22, FUNCTION]\n"
        "    ldp x1, x2, [x22, ARGUMENTS + 8]\n"
        "    blr x9\n"
        "    ldp x1, x2, [x22, DESTINATION]\n"
        "    add x2, x2, x0\n"
        "    str x2, [x1]\n"
        "    ldr x1, [x22, TESTED]\n"
        "    ldp x2, x3, [x22, NEXT]\n"
        "    tst x0, x1\n"
        "    csel x22, x2, x3, ne\n"
        "    cbnz x22, 1b\n"
        "    mov sp, x20\n"
        "    mov x0, x21\n"
        "    mov x1, STACK_SIZE\n"
        "    mov x8, MUNMAP\n"
        "    svc 0\n"
        "2:  ldp x0, x7, [x19, KEPT_BY_KERNEL]\n"
        "    mov x8, GETPID\n"
        "    svc 0\n"
        "errand_code_meeting:\n"
        "    ldr x22, [x19, RESULT_OF_RESTART]\n"
        "    cbz x22, 3f\n"
        "    add x1, x19, MASK\n"
        "    bl 4f\n"
        "    mov x8, RESTART\n"
        "    svc 0\n"
        "    str x0, [x22]\n"
        "3:  mov x8, SIGRETURN\n"
        "    svc 0\n"
        "4:  mov x0, SET_MASK\n"
        "    mov x2, 0\n"
        "    mov x3, 8\n"
        "    mov x8, SIGPROCMASK\n"
        "    svc 0\n"
        "    ret\n"
        "errand_code_copy:\n"
        "    hint 34\n" /* bti c */
        "5:  ldrb w3, [x1], 1\n"
        "    strb w3, [x0], 1\n"
        "    subs x2, x2, 1\n"
        "    b.ne 5b\n"
        "    ret\n"
        "errand_code_end:\n"
        ".popsection\n");

static bool write_words(pid_t thread, const uint64_t *words)
{
    return tracee_write_registers(thread, NT_PRSTATUS, words, WORD_COUNT * sizeof *words);
}

/* Only aligned words are read, so that none reaches past the end of the code. */
static bool is_call_at(pid_t thread, uint64_t address)
{
    const uint64_t pair = ptrace(PTRACE_PEEKTEXT, thread, address & -UINT64_C(8), 0);

    return (uint32_t)(pair >> address % 8 * 8) == SVC;
}

/* A thread that is at an `svc` seems to await a restart, until processor_finish_call(). */
bool processor_read(pid_t thread, struct thread_registers *registers)
{
    const size_t size = WORD_COUNT * sizeof *registers->words;
    const uint64_t *words = registers->words;

    if (tracee_read_registers(thread, NT_PRSTATUS, registers->words, size) != size ||
        !tracee_read_registers(thread, NT_ARM_TLS, &registers->thread_pointer, sizeof(uint64_t)))
        return false;
    registers->pc = words[PC];
    registers->sp = words[SP];

    const bool is_before = is_call_at(thread, words[PC]);
    const bool is_after = !is_before && is_call_at(thread, words[PC] - INSTRUCTION_SIZE);
    registers->call =
        (struct thread_call){is_before || is_after ? (long)words[CALL_NUMBER] : NO_CALL,
                             .arguments = {words[0], words[1]}};
    registers->result = is_before ? RESTART_ALWAYS : (long)words[0];
    return true;
}

bool processor_move(pid_t thread, struct thread_registers *registers, uint64_t pc)
{
    registers->pc = registers->words[PC] = pc;
    return write_words(thread, registers->words);
}

/* The result has replaced the first argument, so that must have been seen before the stop. */
void processor_hide_interruption(struct tracee *tracee)
{
    const struct thread_call *before = &tracee->call;
    struct thread_registers registers;

    if (before->number == NO_CALL || before->number == SYS_close ||
        !processor_read(tracee->thread, &registers) || registers.result != -EINTR ||
        registers.call.number != before->number || registers.pc != before->pc ||
        registers.sp != before->sp || registers.call.arguments[1] != before->arguments[1])
        return;
    registers.words[0] = before->arguments[0];
    tracee->is_rewound = processor_move(tracee->thread, &registers, before->pc - INSTRUCTION_SIZE);
}

/*
 * The kernel does not know of that restart, so it would not call it off for a handler. It is thus
 * traded for one that the kernel makes, or undone if a handler is on its way already.
 */
void processor_before_release(struct tracee *tracee)
{
    struct thread_registers registers;

    if (tracee->is_rewound && !tracee_awaits_handler(tracee) &&
        processor_read(tracee->thread, &registers))
        processor_finish_call(tracee, &registers);
    if (!tracee->is_rewound || !tracee_awaits_handler(tracee) ||
        !processor_read(tracee->thread, &registers))
        return;
    registers.words[0] = -EINTR;
    processor_move(tracee->thread, &registers, registers.pc + INSTRUCTION_SIZE);
}

/* Lets the call begin again, and interrupts it at once. */
bool processor_finish_call(struct tracee *tracee, struct thread_registers *registers)
{
    const struct thread_registers before = *registers;

    if (!is_call_at(tracee->thread, before.pc))
        return true;
    if (tracee_go_on(tracee, tracee_soon()) != STOPPED_AT_CALL)
        return false;
    tracee->is_rewound = false;
    ptrace(PTRACE_INTERRUPT, tracee->thread, 0, 0);
    if (tracee_go_on(tracee, tracee_soon()) != STOPPED_AT_CALL ||
        !processor_read(tracee->thread, registers))
        return false;
    /* At this kind of stop the kernel has borrowed x7, and puts it back afterwards. */
    registers->words[7] = before.words[7];
    registers->call.arguments[0] = before.words[0];
    if (registers->result == -EINTR)
        registers->words[0] = registers->result = RESTART_UNLESS_HANDLER_RUNS;
    return write_words(tracee->thread, registers->words);
}

static bool has_state_beyond_frame(pid_t thread)
{
    struct user_sve_header streaming;
    uint64_t shadow_stack[3];

    return (tracee_read_registers(thread, REGISTERS_OF_STREAMING, &streaming, sizeof streaming) &&
            streaming.flags & SVE_PT_REGS_SVE && streaming.size > sizeof streaming) ||
           (tracee_read_registers(thread, REGISTERS_OF_SHADOW_STACK, shadow_stack,
                                  sizeof shadow_stack) &&
            shadow_stack[0]);
}

/* Any system call discards these, so they matter only to a thread that is in none. */
static void append_scalable_registers(pid_t thread, struct buffer *records)
{
    AUTO_BUFFER struct buffer all = {0};
    struct user_sve_header header;

    if (!tracee_read_all_registers(thread, NT_ARM_SVE, &all))
        return;
    memcpy(&header, all.data, sizeof header);
    if (!(header.flags & SVE_PT_REGS_SVE))
        return;

    const unsigned quadwords = sve_vq_from_vl(header.vl);
    const size_t size = SVE_SIG_REGS_SIZE(quadwords), padding = -size % 16;
    const struct sve_context record = {{SVE_MAGIC, sizeof record + size + padding},
                                       .vl = header.vl};
    buffer_append(records, &record, sizeof record);
    buffer_append(records, all.data + SVE_PT_SVE_OFFSET, size);
    buffer_append(records, (char[16]){0}, padding);
}

static bool collect_records(pid_t thread, const struct thread_registers *registers,
                            struct return_frame *frame, struct buffer *records)
{
    struct fpsimd_context record = {.head = {FPSIMD_MAGIC, sizeof record}};
    struct user_fpsimd_state state;

    /* Reading the narrow registers first leaves the scalable ones as they are. */
    if (tracee_read_registers(thread, NT_PRFPREG, &state, sizeof state) != sizeof state)
        return false;
    buffer_append(&frame->vector_registers, &state, sizeof state);
    record.fpsr = state.fpsr;
    record.fpcr = state.fpcr;
    memcpy(record.vregs, state.vregs, sizeof record.vregs);
    buffer_append(records, &record, sizeof record);
    if (registers->call.number == NO_CALL)
        append_scalable_registers(thread, records);
    return true;
}

bool processor_make_frame(pid_t thread, const struct thread_registers *registers, uint64_t mask,
                          uint64_t top, struct return_frame *frame)
{
    struct signal_frame made = {.context.uc_stack.ss_flags = KEEP_SIGNAL_STACK};
    mcontext_t *saved = &made.context.uc_mcontext;
    AUTO_BUFFER struct buffer records = {0};

    /* A record of zeros must follow the last. */
    if (has_state_beyond_frame(thread) || !collect_records(thread, registers, frame, &records) ||
        records.size + sizeof(struct _aarch64_ctx) > sizeof saved->__reserved)
        return false;
    memcpy(saved->__reserved, records.data, records.size);
    memcpy(saved->regs, registers->words, sizeof saved->regs);
    memcpy(&made.context.uc_sigmask, &mask, sizeof mask);
    saved->sp = registers->sp;
    saved->pc = registers->pc;
    saved->pstate = registers->words[PSTATE];
    if (registers_await_restart(registers) && registers->result != RESTART_WITH_TIME_LEFT) {
        saved->regs[0] = registers->call.arguments[0];
        saved->pc -= INSTRUCTION_SIZE;
    }
    buffer_append(&frame->bytes, &made, sizeof made);
    frame->sp = frame->address = (top - sizeof made) & -UINT64_C(16);
    frame->result = frame->address + offsetof(struct signal_frame, context.uc_mcontext.regs);
    return true;
}

bool processor_start_errand(pid_t thread, const struct thread_registers *registers, uint64_t pc,
                            uint64_t sp, uint64_t errand)
{
    struct thread_registers changed = *registers;

    /* With a result that asks for a restart, the kernel would step back from the new place. */
    changed.words[0] = 0;
    changed.words[19] = errand;
    changed.words[SP] = sp;
    changed.words[PSTATE] &= ~(uint64_t)BRANCH_TYPE;
    return processor_move(thread, &changed, pc);
}

bool processor_return_to_call(pid_t thread, const struct thread_registers *registers,
                              const struct return_frame *frame)
{
    return tracee_write_registers(thread, NT_PRFPREG, frame->vector_registers.data,
                                  frame->vector_registers.size) &&
           write_words(thread, registers->words);
}

bool processor_find_signal_frame(const void *bytes, uint64_t address, uint64_t *pc, uint64_t *mask)
{
    const char *context = bytes;
    struct _aarch64_ctx first;

    memcpy(&first, context + offsetof(ucontext_t, uc_mcontext.__reserved), sizeof first);
    memcpy(pc, context + offsetof(ucontext_t, uc_mcontext.pc), sizeof *pc);
    memcpy(mask, context + offsetof(ucontext_t, uc_sigmask), sizeof *mask);
    return address % 16 == 0 && first.magic == FPSIMD_MAGIC &&
           first.size == sizeof(struct fpsimd_context);
}
