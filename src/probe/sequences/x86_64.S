/*
 * The sequences of x86-64, whose stores are all seen in order. See sequences.h.
 *
 *     %rdi site     %r8 thread, from %fs     %r10 key, then ring     %rcx area, then record
 *     %rsi values   %r9 plan, then route     %r11 head               %xmm3 caller
 *
 * The counter is read first, so that the loads which find the ring overlap with that.
 */
#include "probe/sequences/layouts.h"
#include "probe/sequences/offsets.h"

#include <cet.h>

.macro function name
    .globl \name
    .type \name, @function
\name:
    _CET_ENDBR
.endm

/* It stands for the caller if a failure is to return false. No program can know this address. */
.macro set_no_caller
    leaq fork_page(%rip), %rax
    movq %rax, %xmm3
.endm

.macro find_plan otherwise
    movq this_thread@gottpoff(%rip), %r8
    movq %fs:AT_THREAD_KEY(%r8), %r10
    movq AT_SITE_PLAN(%rdi), %r9
    xorq %r10, %r9
    cmpq $1 << BIT_OF_SIEVED, %r9
    jae \otherwise
.endm

.macro announce sequence
    movq %fs:AT_THREAD_AREA(%r8), %rcx
    leaq .L\sequence\()_descriptor(%rip), %r11
    movq %r11, AT_AREA_SEQUENCE(%rcx)
.endm

.macro find_route failed
    cmpq fork_page(%rip), %r10
    jne \failed
    addq %fs:AT_THREAD_BINDING(%r8), %r9
.endm

.macro check_room failed
    movl AT_ROUTE_BLOCK_MASK(%r9), %edx
    andl %r11d, %edx
    cmpl AT_ROUTE_LAST_OFFSET(%r9), %edx
    ja \failed
.endm

/* It takes the counter in %edx:%eax. */
.macro begin_record failed
    movl AT_AREA_CPU(%rcx), %ecx
    cmpl AT_ROUTE_CPU_COUNT(%r9), %ecx
    jae \failed
    imulq $1 << SHIFT_OF_RING, %rcx, %r10
    addq AT_ROUTE_RINGS(%r9), %r10
    cmpl AT_WINDOW_UPPER(%r10), %edx
    jne \failed
    cmpl AT_WINDOW_END(%r10), %eax
    jae \failed
    imulq AT_WINDOW_SCALE(%r10), %rax
    shrq $SHIFT_OF_WINDOW, %rax
    addq AT_WINDOW_OFFSET(%r10), %rax
    cmpq AT_RING_LAST_TIME(%r10), %rax
    jb \failed
    cmpq AT_RING_FLOOR(%r10), %rax
    jb \failed
    movq %rax, AT_RING_LAST_TIME(%r10)
    movq (%r10), %r11
    check_room \failed
    imulq AT_ROUTE_RING_SIZE(%r9), %rcx
    addq AT_ROUTE_DATA(%r9), %rcx
    movq AT_ROUTE_RING_MASK(%r9), %rdx
    andq %r11, %rdx
    addq %rdx, %rcx
    movzwl AT_ROUTE_ID(%r9), %edx
    movw %dx, (%rcx)
    movl %eax, 2(%rcx)
.endm

/* The kernel resumes only after glibc's signature, which is here inside a `ud1`. */
.macro commit sequence
    addq AT_ROUTE_INCREMENT(%r9), %r11
    movq %r11, (%r10)
.L\sequence\()_end:
    movl $1, %eax
    ret
    .byte 0x0f, 0xb9, 0x3d
    .long 0x53053053
.L\sequence\()_failed:
    describe_sequence \sequence
.endm

/*
 * Copies the string at %rax, and adds its length to the record's address and the head. It reads 32
 * bytes at a time, so it fails near the end of a page. It changes %r8.
 */
.macro copy_string place
    testq %rax, %rax
    jz .Levent_failed
    pxor %xmm2, %xmm2
7:  imull $1 << 20, %eax, %edx
    cmpl $(4096 - 32) << 20, %edx
    ja .Levent_failed
    movdqu (%rax), %xmm0
    movdqu 16(%rax), %xmm1
    movdqu %xmm0, \place(%rcx)
    movdqu %xmm1, \place + 16(%rcx)
    pcmpeqb %xmm2, %xmm0
    pcmpeqb %xmm2, %xmm1
    pmovmskb %xmm0, %edx
    pmovmskb %xmm1, %r8d
    shll $16, %r8d
    orl %r8d, %edx
    jnz 8f
    addq $32, %rax
    addq $32, %rcx
    addq $32, %r11
    check_room .Levent_failed
    jmp 7b
8:  tzcntl %edx, %edx
    addq %rdx, %rcx
    addq %rdx, %r11
.endm

.macro store_contexts contexts
    .set .Lplace, SIZE_OF_HEADER
    .ifc \contexts, ids
    movq %fs:AT_THREAD_VPID(%r8), %rax
    movq %rax, .Lplace(%rcx)
    .set .Lplace, .Lplace + 8
    .endif
    .ifc \contexts, thread
    movl %fs:AT_THREAD_VTID(%r8), %eax
    movl %eax, .Lplace(%rcx)
    .set .Lplace, .Lplace + 4
    .endif
.endm

.macro body name, contexts, letters:vararg
    .balign 16
body_\name:
    store_contexts \contexts
    .set .Lvalue, 0
    .irp letter, \letters
    .ifnb \letter
    movq .Lvalue(%rsi), %rax
    .set .Lvalue, .Lvalue + 8
    .ifc \letter, s
    copy_string .Lplace
    .set .Lplace, .Lplace + 1
    .else
    movq %rax, .Lplace(%rcx)
    .set .Lplace, .Lplace + \letter
    .endif
    .endif
    .endr
    jmp commit_event
.endm

.macro sieve_test number
    movl AT_SIEVE_TEST(\number) + AT_TEST_SLOT(%r9), %eax
    movq (%rsi, %rax, 8), %rax
    andq AT_SIEVE_TEST(\number)(%r9), %rax
    subq AT_SIEVE_TEST(\number) + AT_TEST_LOW(%r9), %rax
    cmpq AT_SIEVE_TEST(\number) + AT_TEST_SPAN(%r9), %rax
    ja 1f
    cmpl $VERDICT_ACCEPTS, AT_SIEVE_TEST(\number) + AT_TEST_VERDICT(%r9)
    jae .Lnot_rejected
    ret
1:
.endm

/*
 * All events share one sequence, since a body must lie inside it and the commit must end it. The
 * kernel may fail a thread at any instruction from its start on, so the caller is set before that.
 */
    .text
    .balign 64
    .cfi_startproc
    .hidden write_directly
function write_directly
    set_no_caller
    find_plan .Levent_failed
    jmp .Lread_counter
    .size write_directly, . - write_directly

    .balign 64
function sillage_site_emit
    movq (%rsp), %rdx
function sillage_site_emit_from
    movq %rdx, %xmm3
    find_plan .Lsieve
.Lread_counter:
    rdtsc
    announce event
.Levent_start:
    find_route .Levent_failed
.Lbegin_record:
    begin_record .Levent_failed
    notrack jmp *AT_ROUTE_BODY(%r9)

    .balign 64
.Lsieve:
    subq $1 << BIT_OF_SIEVED, %r9
    cmpq $1 << BIT_OF_SIEVED, %r9
    jae emit_generally
    announce event
    find_route .Levent_failed
    .irp number, 0, 1, 2, 3
    sieve_test \number
    .endr
    cmpl $VERDICT_ACCEPTS, AT_SIEVE_LAST_VERDICT(%r9)
    jae .Lnot_rejected
    ret
.Lnot_rejected:
    ja .Levent_failed
    rdtsc
    jmp .Lbegin_record

/* The bodies find the contexts as they would a thread's. */
.Lby_route:
    announce event
    leaq -AT_THREAD_CONTEXTS(%r10), %r8
    subq %fs:0, %r8
    jmp .Lbegin_record

body_any:
    movl AT_ROUTE_CONTEXT_OFFSET(%r9), %eax
    addq %rax, %r8
    xorl %edx, %edx
    jmp 2f
1:  movdqu %fs:AT_THREAD_CONTEXTS(%r8, %rdx), %xmm0
    movdqu %xmm0, SIZE_OF_HEADER(%rcx, %rdx)
    addl $16, %edx
2:  cmpl AT_ROUTE_CONTEXT_SIZE(%r9), %edx
    jb 1b
    xorl %r8d, %r8d
    jmp 5f
3:  movq (%rsi, %r8, 8), %rax
    movq %rax, (%rcx, %rdx)
4:  incl %r8d
5:  movswq AT_ROUTE_PLACES(%r9, %r8, 2), %rdx
    cmpl $-1, %edx
    jg 3b
    je commit_event
    movq (%rsi, %r8, 8), %rax
    movd %r8d, %xmm4
    subq %rdx, %rcx
    copy_string 0
    movd %xmm4, %r8d
    movswq AT_ROUTE_PLACES(%r9, %r8, 2), %rdx
    addq %rdx, %rcx
    jmp 4b

    for_each_layout body

    .balign 32
commit_event:
    commit event
    movq %xmm3, %rdx
    leaq fork_page(%rip), %rax
    cmpq %rax, %rdx
    jne emit_generally
    xorl %eax, %eax
    ret
    .size sillage_site_emit, . - sillage_site_emit
    .size sillage_site_emit_from, . - sillage_site_emit_from

    .hidden write_by_route
function write_by_route
    set_no_caller
    movq this_thread@gottpoff(%rip), %r8
    movq %rdi, %r9
    movq %rdx, %r10
    rdtsc
    jmp .Lby_route
    .size write_by_route, . - write_by_route

/* A call's event has a sequence of its own, which touches no vector register. */
.macro begin_call sequence
    .balign 64
function sillage_private_write_\sequence
    find_plan .L\sequence\()_failed
    rdtsc
    announce \sequence
.L\sequence\()_start:
    find_route .L\sequence\()_failed
    cmpb $KIND_THREAD_ID, AT_ROUTE_CONTEXTS(%r9)
    jne .L\sequence\()_failed
    begin_record .L\sequence\()_failed
    store_contexts thread
.endm

.macro end_call sequence
    commit \sequence
    xorl %eax, %eax
    ret
    .size sillage_private_write_\sequence, . - sillage_private_write_\sequence
.endm

    begin_call bare
    end_call bare

    begin_call address
    movq %rsi, .Lplace(%rcx)
    end_call address

    begin_call packed
    movl $.Lplace, %edx
1:  movq -.Lplace(%rsi, %rdx), %rax
    movq %rax, (%rcx, %rdx)
    addl $8, %edx
    cmpl AT_ROUTE_INCREMENT(%r9), %edx
    jb 1b
    end_call packed
    .cfi_endproc

    list_bodies

    .section .note.GNU-stack, "", @progbits
