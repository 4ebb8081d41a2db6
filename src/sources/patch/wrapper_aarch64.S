/* The wrapper and the return points of arm64. See wrapper.h and return_points.h. */
#include "sources/patch/return_points.h"

/* Of struct wrapper_frame. */
#define INTEGERS 64
#define FLAGS 208
#define MOVED 216
#define SCRATCH 224

/* x16 and x30 are at SCRATCH already. */
.macro each_general_register access
    \access x0, x1, [sp, #INTEGERS]
    \access x2, x3, [sp, #INTEGERS + 16]
    \access x4, x5, [sp, #INTEGERS + 32]
    \access x6, x7, [sp, #INTEGERS + 48]
    \access x8, x9, [sp, #INTEGERS + 64]
    \access x10, x11, [sp, #INTEGERS + 80]
    \access x12, x13, [sp, #INTEGERS + 96]
    \access x14, x15, [sp, #INTEGERS + 112]
    \access x17, x18, [sp, #INTEGERS + 128]
.endm

.macro save_general_registers
    sub sp, sp, #SCRATCH
    .cfi_def_cfa_offset SCRATCH + 16
    each_general_register stp
    mrs x0, nzcv
    stp x0, x30, [sp, #FLAGS]
.endm

.macro restore_general_registers
    ldr x0, [sp, #FLAGS]
    msr nzcv, x0
    each_general_register ldp
    add sp, sp, #SCRATCH
    .cfi_def_cfa_offset 16
.endm

.macro each_vector_register access
    .irp pair, "q0, q1, [sp, #32]", "q2, q3, [sp, #64]", "q4, q5, [sp, #96]", "q6, q7, [sp, #128]"
    \access \pair
    .endr
    .irp pair, "q8, q9, [sp, #160]", "q10, q11, [sp, #192]", "q12, q13, [sp, #224]"
    \access \pair
    .endr
    .irp pair, "q14, q15, [sp, #256]", "q16, q17, [sp, #288]", "q18, q19, [sp, #320]"
    \access \pair
    .endr
    .irp pair, "q20, q21, [sp, #352]", "q22, q23, [sp, #384]", "q24, q25, [sp, #416]"
    \access \pair
    .endr
    .irp pair, "q26, q27, [sp, #448]", "q28, q29, [sp, #480]", "q30, q31, [sp, #512]"
    \access \pair
    .endr
.endm

/* With a sanitizer, the quick functions would call its library. */
.macro try_quickly function
#ifdef __SANITIZE_ADDRESS__
    mov x0, #0
#else
    mov x0, sp
    bl \function
#endif
.endm

    .text

/* A stub has pushed x16 and x30, and x30 is the address of its moved instructions. */
    .balign 16
    .globl patch_wrapper_entry
    .hidden patch_wrapper_entry
    .type patch_wrapper_entry, %function
patch_wrapper_entry:
    .cfi_startproc
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    save_general_registers
    try_quickly patch_enter_quickly
    cbnz x0, 1f
    adrp x1, patch_enter
    add x1, x1, :lo12:patch_enter
    bl call_with_all_saved
1:  ldr x16, [sp, #MOVED]
    cmp x0, #1
    b.eq 2f
    mov x30, x0
    .cfi_remember_state
    restore_general_registers
    br x30
    .cfi_restore_state
2:  restore_general_registers
    ldr x30, [sp, #8]
    br x16
    .cfi_endproc
    .size patch_wrapper_entry, . - patch_wrapper_entry

/* x30 is the second word of a return point. */
    .balign 16
    .type patch_wrapper_exit, %function
patch_wrapper_exit:
    .cfi_startproc
    stp x16, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    ldr w16, [x30, #8]
    ldr x16, [x30, x16]
    str x16, [sp, #8]
    save_general_registers
    try_quickly patch_leave_quickly
    tbnz w0, #0, 1f
    adrp x1, patch_leave
    add x1, x1, :lo12:patch_leave
    bl call_with_all_saved
1:  restore_general_registers
    ldp x16, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    ret
    .cfi_endproc
    .size patch_wrapper_exit, . - patch_wrapper_exit

/* Calls x1 with the frame at the stack pointer, and gives its result. */
    .type call_with_all_saved, %function
call_with_all_saved:
    .cfi_startproc
    mov x0, sp
    stp d0, d1, [x0]
    stp d2, d3, [x0, #16]
    stp d4, d5, [x0, #32]
    stp d6, d7, [x0, #48]
    sub sp, sp, #544
    .cfi_def_cfa_offset 544
    mrs x2, fpsr
    stp x2, x30, [sp]
    .cfi_offset x30, -536
    each_vector_register stp
    blr x1
    each_vector_register ldp
    ldp x2, x30, [sp]
    .cfi_restore x30
    msr fpsr, x2
    add sp, sp, #544
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size call_with_all_saved, . - call_with_all_saved

/*
 * DWARF expressions: sp + (x30 % 16 == 0 ? 16 : 0), and the address that a point's last word leads
 * to. The point is x30 & 0xfffffffffff0, as the bits above may hold a signature.
 */
#define CALLERS_STACK 0x8f, 0, 0x8e, 0, 0x3f, 0x1a, 0x30, 0x29, 0x34, 0x24, 0x22
#define POINT 0x8e, 0, 0x0e, 0xf0, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0x1a
#define TRUE_ADDRESS POINT, 0x12, 0x23, 12, 0x94, 4, 0x22, 0x23, 4

    .section .text.unlikely.return_points, "ax", %progbits
    .balign RETURN_POINT_SIZE
    .globl patch_return_points
    .hidden patch_return_points
    .type patch_return_points, %function
patch_return_points:
    .cfi_startproc
    .cfi_escape 0x0f, 37, CALLERS_STACK, TRUE_ADDRESS, ADD_EXCESS /* the frame's top */
    .cfi_escape 0x16, 31, 11, CALLERS_STACK /* the value of sp */
    .cfi_escape 0x10, 30, 20, TRUE_ADDRESS /* where x30 is saved */
    .set number, 0
    .rept RETURN_POINT_COUNT
    blr x16
    adr x30, . /* without a signature that the function may have left there */
    b patch_wrapper_exit
    /* As a `.word`, this would cost two symbols that mark data in code. */
    .reloc ., R_AARCH64_PREL32, patch_true_addresses + 8 * number + 8
    .inst 0
    .set number, number + 1
    .endr
    .cfi_endproc
    .size patch_return_points, . - patch_return_points

    .section .note.GNU-stack, "", %progbits
