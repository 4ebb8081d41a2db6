/*
 * A plain entry or exit under `record`, as one straight restartable sequence in the caller. It uses
 * no vector register and calls nothing, so a patched function's wrapper need save little. It is
 * probe/direct_x86_64.h for one layout: a compact header, a context of four bytes, and the fields
 * as they are stored. False, with nothing written, if the event needs any more than that.
 */
#pragma once

#include "probe/call_events.h"

#if ARCH_WRITES_WORDS
/* clang-format off */
#define WRITE_CALL_EVENT(plan_word, store_fields, ...)                                   \
    __asm__ goto(                                                                               \
        "    movq %%fs:%c[area](%[thread]), %%rcx\n"                                            \
        SEQUENCE_BEGIN("%%rcx")                                                                 \
        "    movl 4(%%rcx), %%r10d\n"                                                           \
        "    testl %%r10d, %%r10d\n"               /* with no CPU, this is no sequence */       \
        "    js %l[failed]\n"                                                                   \
        "    movq sillage_private_process@GOTPCREL(%%rip), %%rdx\n"                             \
        "    movq %c[binding](%%rdx), %%r9\n"                                                   \
        "    movq %c[page](%%rdx), %%rdx\n"                                                     \
        "    movq %[plan], %%rax\n"                                                             \
        "    movl %%eax, %%ecx\n"                                                               \
        "    shrq $32, %%rax\n"                                                                 \
        "    cmpl (%%r9), %%eax\n"                                                              \
        "    jne %l[failed]\n"                                                                  \
        "    cmpl %%fs:%c[generation](%[thread]), %%eax\n"                                      \
        "    jne %l[failed]\n"                                                                  \
        "    movl (%%rdx), %%eax\n"                                                             \
        "    cmpl 4(%%r9), %%eax\n"                                                             \
        "    jne %l[failed]\n"                                                                  \
        "    addq %%rcx, %%r9\n"                   /* the route */                              \
        "    cmpl $4, %c[context_size](%%r9)\n"                                                 \
        "    jne %l[failed]\n"                                                                  \
        BEGIN_WORDS                                                                             \
        "    movl %c[context_offset](%%r9), %%eax\n"                                            \
        "    movl %%fs:%c[contexts](%[thread], %%rax), %%eax\n"                                 \
        "    movl %%eax, 6(%%rdx)\n"                                                            \
        store_fields                                                                            \
        "    addq %c[head_increment](%%r9), %%r11\n"                                            \
        "    movq %%r11, (%%r10)\n"                                                             \
        "2:\n"                                                                                  \
        :                                                                                       \
        : [thread] "r"(probe_thread_offset()), [plan] plan_word,                                \
          [binding] "i"(offsetof(struct process, binding)),                                     \
          [page] "i"(offsetof(struct process, page)),                                           \
          [area] "i"(offsetof(struct probe_thread, area)),                                      \
          [generation] "i"(offsetof(struct probe_thread, generation)),                          \
          [contexts] "i"(offsetof(struct probe_thread, contexts)),                              \
          WORD_ROUTE_OPERANDS __VA_ARGS__                                                       \
        : "rax", "rcx", "rdx", "r9", "r10", "r11", "cc", "memory"                               \
        : failed)
/* clang-format on */

/* Of libsillage's thread-local state, from %fs. */
ALWAYS_INLINE uintptr_t probe_thread_offset(void)
{
    uintptr_t offset;

    __asm__("movq sillage_private_thread@GOTTPOFF(%%rip), %0" : "=r"(offset));
    return offset;
}

/* The rules have not changed since the event was found to be on. */
ALWAYS_INLINE bool is_surely_on(const struct sillage_site *site)
{
    const uint32_t token = LOAD(LOAD(&site->gate, RELAXED), RELAXED);

    return __builtin_expect(token && token == LOAD(&site->token, RELAXED), 1);
}

/* The filters' verdict is 0 for each of these. The first two take a site that is a static variable.
 */
ALWAYS_INLINE bool write_address_quickly(const struct sillage_site *site, const void *function)
{
    if (!is_surely_on(site))
        return false;
    WRITE_CALL_EVENT("m"(site->plan), "    movq %[function], 10(%%rdx)\n",
                     , [function] "r"(function));
    return true;
failed:
    return false;
}

ALWAYS_INLINE bool write_bare_quickly(const struct sillage_site *site)
{
    if (!is_surely_on(site))
        return false;
    WRITE_CALL_EVENT("m"(site->plan), "", );
    return true;
failed:
    return false;
}

/* It copies whole words, for which every record has slack after it. */
ALWAYS_INLINE bool write_fields_quickly(const struct sillage_site *site, const void *fields,
                                        size_t size)
{
    if (!is_surely_on(site))
        return false;
    /* gcc may keep a memory operand's address in a clobbered register, unless that is a constant.
     */
    WRITE_CALL_EVENT("r"(LOAD(&site->plan, RELAXED)),
                     "    xorl %%ecx, %%ecx\n"
                     "5:  movq (%[fields], %%rcx), %%rax\n"
                     "    movq %%rax, 10(%%rdx, %%rcx)\n"
                     "    addl $8, %%ecx\n"
                     "    cmpq %[size], %%rcx\n"
                     "    jb 5b\n",
                     , [fields] "r"(fields), [size] "r"(size));
    return true;
failed:
    return false;
}
#else
#define write_address_quickly(site, function) ((void)(function), false)
#define write_bare_quickly(site) false
#define write_fields_quickly(site, fields, size) ((void)(fields), (void)(size), false)
#endif
