/*
 * The most common event, as one restartable sequence from the site to the commit. It is emit.c's
 * common case without the thread's presence: whoever frees a binding restarts every sequence first.
 */
#pragma once

#include "probe/process.h"
#include "probe/thread.h"

_Static_assert(offsetof(struct site_plan, first.route) == 0 &&
                   offsetof(struct sillage_site, plan) == 16 &&
                   offsetof(struct binding, generation) == 0 &&
                   offsetof(struct binding, epoch) == 4 && offsetof(struct fork_page, epoch) == 0,
               "write_direct() spells these out");

/* clang-format off */
ALWAYS_INLINE bool write_direct(const struct sillage_site *site, const union sillage_value *values)
{
    __asm__ goto(
        "    movq %c[area](%[thread]), %%rcx\n"
        SEQUENCE_BEGIN("%%rcx")
        "    movl 4(%%rcx), %%r10d\n"
        "    testl %%r10d, %%r10d\n"            /* with no CPU, this is no sequence */
        "    js %l[failed]\n"
        "    movq %[binding], %%r9\n"
        "    movq 16(%[site]), %%rax\n"
        "    movl %%eax, %%ecx\n"
        "    shrq $32, %%rax\n"
        "    cmpl (%%r9), %%eax\n"
        "    jne %l[failed]\n"
        "    cmpl %c[generation](%[thread]), %%eax\n"
        "    jne %l[failed]\n"
        "    movq %[page], %%rax\n"
        "    movl (%%rax), %%eax\n"
        "    cmpl 4(%%r9), %%eax\n"
        "    jne %l[failed]\n"
        "    addq %%rcx, %%r9\n"
        WRITE_WORDS("%c[contexts]", "%[thread]")
        :
        : [thread] "r"(&this_thread), [site] "r"(site), [binding] "m"(process.binding),
          [page] "m"(process.page), [area] "i"(offsetof(struct probe_thread, area)),
          [generation] "i"(offsetof(struct probe_thread, generation)),
          [contexts] "i"(offsetof(struct probe_thread, contexts)), WRITE_WORDS_OPERANDS(values)
        : WRITE_WORDS_CLOBBERS
        : failed);
    return true;
failed:
    return false;
}
/* clang-format on */
