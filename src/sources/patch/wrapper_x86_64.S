/* The wrapper and the return points of x86-64. See wrapper.h and return_points.h. */
#include "sources/patch/return_points.h"

/* Of struct wrapper_frame. */
#define INTEGERS 64
#define FLAGS 128
#define RESULT 136
#define NEXT 144
#define MOVED 152
#define RETURN 160
#define FRAME 168

/* SSE, AVX, AVX-512 and APX. Nothing that the wrapper calls uses x87 or AMX. */
#define SAVED_STATES 0x800e6
#define SAVED_SIZE 2816
#define SAVED_HEADER 512

/* Only `lea` and `mov` come before the flags are saved. */
.macro save_general_registers
    movq %rax, RESULT(%rsp)
    lahf
    seto %al
    movl %eax, FLAGS(%rsp)
    .set place, INTEGERS
    .irp name, rdi, rsi, rdx, rcx, r8, r9, r10, r11
    movq %\name, place(%rsp)
    .set place, place + 8
    .endr
.endm

.macro restore_general_registers
    .set place, INTEGERS
    .irp name, rdi, rsi, rdx, rcx, r8, r9, r10, r11
    movq place(%rsp), %\name
    .set place, place + 8
    .endr
    movl FLAGS(%rsp), %eax
    addb $127, %al
    sahf
    movq RESULT(%rsp), %rax
.endm

/* With a sanitizer, the quick functions would call its library. */
.macro try_quickly function
#ifdef __SANITIZE_ADDRESS__
    xorl %eax, %eax
#else
    movq %rsp, %rdi
    call \function
#endif
.endm

    .text

/* A stub has pushed the address of its moved instructions. */
    .balign 64
    .globl patch_wrapper_entry
    .hidden patch_wrapper_entry
    .type patch_wrapper_entry, @function
patch_wrapper_entry:
    .cfi_startproc
    .cfi_def_cfa_offset 16
    leaq -MOVED(%rsp), %rsp
    .cfi_def_cfa_offset FRAME
    save_general_registers
    try_quickly patch_enter_quickly
    cmpq $1, %rax
    jbe 2f
1:  movq %rax, NEXT(%rsp)
    restore_general_registers
    .cfi_remember_state
    leaq FRAME(%rsp), %rsp
    .cfi_def_cfa_offset 0
    jmp *NEXT - FRAME(%rsp)
    .cfi_restore_state
2:  je 3f
    leaq patch_enter(%rip), %rsi
    call call_with_all_saved
    cmpq $1, %rax
    ja 1b
3:  restore_general_registers
    leaq RETURN(%rsp), %rsp
    .cfi_def_cfa_offset 8
    jmp *MOVED - RETURN(%rsp)
    .cfi_endproc
    .size patch_wrapper_entry, . - patch_wrapper_entry

/* A return point has pushed its true address. */
    .balign 64
    .type patch_wrapper_exit, @function
patch_wrapper_exit:
    .cfi_startproc
    leaq -RETURN(%rsp), %rsp
    .cfi_def_cfa_offset FRAME
    save_general_registers
    try_quickly patch_leave_quickly
    testb %al, %al
    jz 2f
1:  restore_general_registers
    .cfi_remember_state
    leaq RETURN(%rsp), %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_restore_state
2:  leaq patch_leave(%rip), %rsi
    call call_with_all_saved
    jmp 1b
    .cfi_endproc
    .size patch_wrapper_exit, . - patch_wrapper_exit

/* Calls %rsi with the frame that lies just above the return address, and gives its result. */
    .type call_with_all_saved, @function
call_with_all_saved:
    .cfi_startproc
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    leaq 16(%rbp), %rdi
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\number, 8 * \number(%rdi)
    .endr
    subq $SAVED_SIZE, %rsp
    andq $-64, %rsp
    xorl %edx, %edx
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq %rdx, SAVED_HEADER + 8 * \number(%rsp)
    .endr
    movl $SAVED_STATES, %eax
    cmpl $1, patch_saving_method(%rip)
    ja 2f
    je 1f
    fxsave64 (%rsp)
    call *%rsi
    fxrstor64 (%rsp)
    jmp 4f
1:  xsave64 (%rsp)
    jmp 3f
2:  xsavec64 (%rsp)
3:  call *%rsi
    movq %rax, %rsi
    movl $SAVED_STATES, %eax
    xorl %edx, %edx
    xrstor64 (%rsp)
    movq %rsi, %rax
4:  leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size call_with_all_saved, . - call_with_all_saved

/* DWARF expressions: rsp + (rip % 16 >= 10 ? 8 : 0), and the address that a point pushes from. */
#define CALLERS_STACK 0x77, 0, 0x80, 0, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22
#define TRUE_ADDRESS 0x80, 0, 0x09, 0xf0, 0x1a, 0x12, 0x23, 6, 0x94, 4, 0x22, 0x23, 10

    .section .text.unlikely.return_points, "ax", @progbits
    .balign RETURN_POINT_SIZE
    .globl patch_return_points
    .hidden patch_return_points
    .type patch_return_points, @function
patch_return_points:
    .cfi_startproc
    .cfi_escape 0x0f, 30, CALLERS_STACK, TRUE_ADDRESS, ADD_EXCESS /* the frame's top */
    .cfi_escape 0x16, 7, 11, CALLERS_STACK /* the value of rsp */
    .cfi_escape 0x10, 16, 13, TRUE_ADDRESS /* where rip is saved */
    .set number, 0
    .rept RETURN_POINT_COUNT
    call *MOVED - FRAME(%rsp)
    pushq patch_true_addresses + 8 * number(%rip)
    jmp patch_wrapper_exit
    int3
    .set number, number + 1
    .endr
    .cfi_endproc
    .size patch_return_points, . - patch_return_points

    .section .note.GNU-stack, "", @progbits
