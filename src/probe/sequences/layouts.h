/*
 * For the assembler: the layouts that have a straight-line body, and the table in which route.c
 * finds them. A body's name is its contexts, then a letter for each value: 4 or 8 for a number of
 * that size, and s for a string. A last number counts as 8, whatever its size.
 *
 * Each processor defines the macro `body name, contexts, letters`, and `body_any` for all other
 * layouts.
 */
#pragma once

/* clang-format off */

.macro layout action, contexts, a, b, c, d, e, f, g, h
    \action \contexts\()_\a\b\c\d\e\f\g\h, \contexts, \a, \b, \c, \d, \e, \f, \g, \h
.endm

.macro for_each_layout action
    .irp contexts, none, ids, thread
        layout \action, \contexts
        .irp last, 8, s
            layout \action, \contexts, \last
            .irp first, 4, 8, s
                layout \action, \contexts, \first, \last
                .irp second, 4, 8, s
                    layout \action, \contexts, \first, \second, \last
                .endr
            .endr
        .endr
        .irp first, 4, 8
            .irp second, 4, 8
                layout \action, \contexts, \first, \second, 4, 8
                layout \action, \contexts, \first, \second, 8, 8
            .endr
        .endr
        layout \action, \contexts, 8, 8, 8, 8, 8
        layout \action, \contexts, 8, 8, 8, 8, 8, 8
        layout \action, \contexts, 8, 8, 8, 8, 8, 8, 8
        layout \action, \contexts, 8, 8, 8, 8, 8, 8, 8, 8
    .endr
.endm

.macro list_body name, rest:vararg
    .long body_\name - .
    .asciz "\name"
    .balign 32
.endm

.macro list_bodies
    .pushsection .rodata
    .balign 32
    .globl sequence_bodies
    .hidden sequence_bodies
sequence_bodies:
    list_body any
    for_each_layout list_body
    .zero 32
    .popsection
.endm

/* The kernel's struct rseq_cs. */
.macro describe_sequence name
    .pushsection .data.rel.ro, "aw"
    .balign 32
.L\name\()_descriptor:
    .long 0, 0
    .quad .L\name\()_start, .L\name\()_end - .L\name\()_start, .L\name\()_failed
    .popsection
.endm
