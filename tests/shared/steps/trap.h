/* Breakpoints in a process's own code. Offsets come from objdump, on standard input. */
#pragma once

#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __x86_64__
#define BREAKPOINT 0xcc
typedef uint8_t trap_code;
#else
#define BREAKPOINT 0xd4200000
typedef uint32_t trap_code;
#endif
#define MOST_OFFSETS 20000

static trap_code *trap_address;
static trap_code trap_original;
static void (*trap_action)(void);

static inline void trap_write(trap_code code)
{
    *(volatile trap_code *)trap_address = code;
    __builtin___clear_cache((char *)trap_address, (char *)(trap_address + 1));
}

static inline void trap_clear(void)
{
    trap_write(trap_original);
}

static inline void trap_handle(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    trap_clear();
#ifdef __x86_64__
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

    /* Inside a sequence, the kernel has already sent the thread to the abort handler. */
    if (*next == (greg_t)trap_address + 1)
        --*next;
#endif
    trap_action();
}

/* Calls the action, once, when the instruction at `offset` in `member`'s object is reached. */
static inline void trap_set(const void *member, uintptr_t offset, void (*action)(void))
{
    Dl_info object;

    if (!dladdr(member, &object))
        abort();
    trap_address = (trap_code *)((char *)object.dli_fbase + offset);
    if (mprotect((void *)((uintptr_t)trap_address & -4096), 4096,
                 PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        abort();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = trap_handle, .sa_flags = SA_SIGINFO},
              NULL);
    trap_action = action;
    trap_original = *trap_address;
    trap_write(BREAKPOINT);
}

static inline size_t read_offsets(uintptr_t *offsets)
{
    size_t count = 0;

    for (char line[32]; count < MOST_OFFSETS && fgets(line, sizeof line, stdin);)
        offsets[count++] = strtoul(line, NULL, 16);
    return count;
}
