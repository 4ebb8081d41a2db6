/*
 * The sequences of little-endian arm64, which must order their stores. See sequences.h.
 *
 *     x0 site     x2 caller           x9  plan, then route    x11 head      x13 counter, then time
 *     x1 values   x8 thread           x10 key, then ring      x12 record    x3  area, then CPU
 */
#include "probe/sequences/layouts.h"
#include "probe/sequences/offsets.h"

/* Branch targets, in a form that any assembler takes. */
#define MAY_BE_CALLED hint 34
#define MAY_BE_JUMPED_TO hint 36

.macro function name
    .globl \name
    .type \name, %function
\name:
    MAY_BE_CALLED
.endm

/* It stands for the caller if a failure is to return false. No program can know this address. */
.macro load_no_caller register
    adrp \register, fork_page
.endm

.macro find_thread
    mrs x8, tpidr_el0
    adrp x14, :gottprel:this_thread
    ldr x14, [x14, #:gottprel_lo12:this_thread]
    add x8, x8, x14
.endm

.macro find_plan otherwise
    find_thread
    ldr x10, [x8, #AT_THREAD_KEY]
    ldr x9, [x0, #AT_SITE_PLAN]
    eor x9, x9, x10
    lsr x15, x9, #BIT_OF_SIEVED
    cbnz x15, \otherwise
.endm

/* Without the barrier the counter may be read long before the instructions that precede it. */
.macro read_counter
    isb
    mrs x13, cntvct_el0
.endm

.macro announce sequence
    ldr x3, [x8, #AT_THREAD_AREA]
    adrp x14, .L\sequence\()_descriptor
    add x14, x14, #:lo12:.L\sequence\()_descriptor
    str x14, [x3, #AT_AREA_SEQUENCE]
.endm

.macro find_route failed
    adrp x14, fork_page
    ldr x14, [x14, #:lo12:fork_page]
    cmp x14, x10
    b.ne \failed
    ldr x14, [x8, #AT_THREAD_BINDING]
    add x9, x9, x14
.endm

.macro check_room failed
    ldp w14, w15, [x9, #AT_ROUTE_BLOCK_MASK]
    and w14, w14, w11
    cmp w14, w15
    b.hi \failed
.endm

/* A reader that sees the time must also see the head that came before it, so that is a release. */
.macro begin_record failed
    ldr w3, [x3, #AT_AREA_CPU]
    ldr w14, [x9, #AT_ROUTE_CPU_COUNT]
    cmp w3, w14
    b.hs \failed
    ldr x10, [x9, #AT_ROUTE_RINGS]
    add x10, x10, x3, lsl #SHIFT_OF_RING
    ldp w14, w15, [x10, #AT_WINDOW_END]
    cmp x15, x13, lsr #32
    ccmp w13, w14, #2, eq
    b.hs \failed
    ldp x14, x15, [x10, #AT_WINDOW_SCALE]
    umull x13, w13, w14
    add x13, x15, x13, lsr #SHIFT_OF_WINDOW
    ldp x14, x15, [x10, #AT_RING_LAST_TIME]
    cmp x13, x14
    ccmp x13, x15, #0, hs
    b.lo \failed
    add x14, x10, #AT_RING_LAST_TIME
    stlr x13, [x14]
    ldr x11, [x10]
    check_room \failed
    ldp x14, x12, [x9, #AT_ROUTE_RING_SIZE]
    madd x12, x3, x14, x12
    ldr x14, [x9, #AT_ROUTE_RING_MASK]
    and x14, x14, x11
    add x12, x12, x14
    ldrh w14, [x9, #AT_ROUTE_ID]
    strh w14, [x12]
    stur w13, [x12, #2]
.endm

/* The kernel resumes only after glibc's signature, which is a `brk`. */
.macro commit sequence
    ldr x14, [x9, #AT_ROUTE_INCREMENT]
    add x11, x11, x14
    stlr x11, [x10]
.L\sequence\()_end:
    mov w0, #1
    ret
    .inst 0xd428bc00
.L\sequence\()_failed:
    describe_sequence \sequence
.endm

/* Four bits of x3 for each NUL in v0. */
.macro find_nuls
    cmeq v0.16b, v0.16b, #0
    shrn v0.8b, v0.8h, #4
    fmov x3, d0
.endm

/*
 * Copies the string at x13, and adds its length to the record's address and the head. It reads only
 * aligned vectors that hold a byte of the string, since memory may be tagged 16 bytes at a time.
 */
.macro copy_string place
    cbz x13, .Levent_failed
    and x4, x13, #15
    sub x13, x13, x4
    ldr q0, [x13]
    adrp x14, .Lascending
    add x14, x14, #:lo12:.Lascending
    ldr q1, [x14, x4]
    tbl v1.16b, {v0.16b}, v1.16b
    stur q1, [x12, #\place]
    find_nuls
    lsl x14, x4, #2
    lsr x3, x3, x14
    cbnz x3, 8f
    sub x12, x12, x4
    sub x11, x11, x4
7:  add x12, x12, #16
    add x11, x11, #16
    check_room .Levent_failed
    ldr q0, [x13, #16]!
    stur q0, [x12, #\place]
    find_nuls
    cbz x3, 7b
8:  rbit x3, x3
    clz x3, x3
    add x12, x12, x3, lsr #2
    add x11, x11, x3, lsr #2
.endm

.macro store_contexts contexts
    .set .Lplace, SIZE_OF_HEADER
    .ifc \contexts, ids
    ldur x13, [x8, #AT_THREAD_VPID]
    stur x13, [x12, #.Lplace]
    .set .Lplace, .Lplace + 8
    .endif
    .ifc \contexts, thread
    ldr w13, [x8, #AT_THREAD_VTID]
    stur w13, [x12, #.Lplace]
    .set .Lplace, .Lplace + 4
    .endif
.endm

.macro body name, contexts, letters:vararg
body_\name:
    MAY_BE_JUMPED_TO
    store_contexts \contexts
    .set .Lvalue, 0
    .irp letter, \letters
    .ifnb \letter
    ldr x13, [x1, #.Lvalue]
    .set .Lvalue, .Lvalue + 8
    .ifc \letter, s
    copy_string .Lplace
    .set .Lplace, .Lplace + 1
    .else
    stur x13, [x12, #.Lplace]
    .set .Lplace, .Lplace + \letter
    .endif
    .endif
    .endr
    b commit_event
.endm

.macro sieve_test number
    ldp w14, w4, [x9, #AT_SIEVE_TEST(\number) + AT_TEST_SLOT]
    ldr x13, [x1, x14, lsl #3]
    ldp x14, x15, [x9, #AT_SIEVE_TEST(\number)]
    and x13, x13, x14
    sub x13, x13, x15
    ldur x14, [x9, #AT_SIEVE_TEST(\number) + AT_TEST_SPAN]
    cmp x13, x14
    b.ls .Lverdict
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
    load_no_caller x2
    find_plan .Levent_failed
    b .Lread_counter
    .size write_directly, . - write_directly

function sillage_site_emit
    mov x2, x30
function sillage_site_emit_from
    find_plan .Lsieve
.Lread_counter:
    read_counter
    announce event
.Levent_start:
    find_route .Levent_failed
.Lbegin_record:
    begin_record .Levent_failed
    ldr x14, [x9, #AT_ROUTE_BODY]
    br x14

.Lsieve:
    cmp x15, #1
    b.ne .Levent_failed
    eor x9, x9, #1 << BIT_OF_SIEVED
    announce event
    find_route .Levent_failed
    .irp number, 0, 1, 2, 3
    sieve_test \number
    .endr
    ldur w4, [x9, #AT_SIEVE_LAST_VERDICT]
.Lverdict:
    cmp w4, #VERDICT_ACCEPTS
    b.hs 1f
    ret
1:  b.hi .Levent_failed
    read_counter
    b .Lbegin_record

/* The bodies find the contexts as they would a thread's. */
.Lby_route:
    announce event
    sub x8, x4, #AT_THREAD_CONTEXTS
    b .Lbegin_record

body_any:
    MAY_BE_JUMPED_TO
    ldp w14, w15, [x9, #AT_ROUTE_CONTEXT_OFFSET]
    add x8, x8, x14
    add x8, x8, #AT_THREAD_CONTEXTS
    add x14, x12, #SIZE_OF_HEADER
    cbz w15, 2f
1:  ldr x13, [x8], #8
    str x13, [x14], #8
    subs w15, w15, #8
    b.gt 1b
2:  add x5, x9, #AT_ROUTE_PLACES
    mov x6, x1
    b 4f
3:  ldr x13, [x6], #8
    str x13, [x12, x7]
4:  ldrsh x7, [x5], #2
    cmn x7, #1
    b.gt 3b
    b.eq commit_event
    ldr x13, [x6], #8
    sub x12, x12, x7
    copy_string 0
    add x12, x12, x7
    b 4b

    for_each_layout body

commit_event:
    commit event
    /* A restart just after the jump to a body leaves the processor expecting this. */
    MAY_BE_JUMPED_TO
    load_no_caller x14
    cmp x2, x14
    b.eq 1f
    b emit_generally
1:  mov w0, #0
    ret
    .size sillage_site_emit, . - sillage_site_emit
    .size sillage_site_emit_from, . - sillage_site_emit_from

    .hidden write_by_route
function write_by_route
    mov x4, x2
    load_no_caller x2
    mov x9, x0
    find_thread
    read_counter
    b .Lby_route
    .size write_by_route, . - write_by_route

/* A call's event has a sequence of its own, which touches no vector register. */
.macro begin_call sequence
function sillage_private_write_\sequence
    find_plan .L\sequence\()_failed
    read_counter
    announce \sequence
.L\sequence\()_start:
    find_route .L\sequence\()_failed
    ldrb w14, [x9, #AT_ROUTE_CONTEXTS]
    cmp w14, #KIND_THREAD_ID
    b.ne .L\sequence\()_failed
    begin_record .L\sequence\()_failed
    store_contexts thread
.endm

.macro end_call sequence
    commit \sequence
    mov w0, #0
    ret
    .size sillage_private_write_\sequence, . - sillage_private_write_\sequence
.endm

    begin_call bare
    end_call bare

    begin_call address
    stur x1, [x12, #.Lplace]
    end_call address

    begin_call packed
    ldr w14, [x9, #AT_ROUTE_INCREMENT]
    mov x15, #.Lplace
1:  ldr x13, [x1], #8
    str x13, [x12, x15]
    add x15, x15, #8
    cmp x15, x14
    b.lo 1b
    end_call packed
    .cfi_endproc

    list_bodies

    .section .rodata
.Lascending:
    .byte 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .zero 16

/* A linker keeps branch protection only if every object says that it is fit for it. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000000, 4, 3, 0
#endif

    .section .note.GNU-stack, "", %progbits
