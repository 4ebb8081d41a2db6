/*
 * Stands in front of each function by which a program leaves its calls without returning, so that
 * they end at that moment. The time after a jump is then that of the function that it goes to.
 */
#undef _FORTIFY_SOURCE

#include "sources/patch/patcher.h"
#include "sources/preload/call_tracking.h"
#include "sources/preload/function_hooks.h"
#include "sources/preload/next.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#define ENDS_THE_PROGRAM(name, notify) \
    SILLAGE_API void name(int status)  \
    {                                  \
        notify();                      \
        NEXT(name)(status);            \
        __builtin_unreachable();       \
    }
ENDS_THE_PROGRAM(exit, calls_end_all)
ENDS_THE_PROGRAM(quick_exit, calls_end_all)
ENDS_THE_PROGRAM(_exit, calls_mark_end_of_program)
ENDS_THE_PROGRAM(_Exit, calls_mark_end_of_program)

SILLAGE_API void pthread_exit(void *result)
{
    calls_expect_end_of_thread();
    NEXT(pthread_exit)(result);
    __builtin_unreachable();
}

/* `path` may be NULL. */
static void before_exec(const char *path, bool is_in_path)
{
#ifdef CAN_PATCH
    patcher_foresee(path, is_in_path);
#else
    (void)path, (void)is_in_path;
#endif
    calls_mark_end_of_program();
}

#define EXECUTES(name, program, is_in_path, parameters, ...) \
    SILLAGE_API int name parameters                          \
    {                                                        \
        before_exec(program, is_in_path);                    \
        return NEXT(name)(__VA_ARGS__);                      \
    }
EXECUTES(execv, path, false, (const char *path, char *const words[]), path, words)
EXECUTES(execvp, path, true, (const char *path, char *const words[]), path, words)
EXECUTES(execve, path, false, (const char *path, char *const words[], char *const env[]), path,
         words, env)
EXECUTES(execvpe, path, true, (const char *path, char *const words[], char *const env[]), path,
         words, env)
EXECUTES(fexecve, NULL, false, (int file, char *const words[], char *const env[]), file, words, env)

static size_t count_words(va_list rest)
{
    size_t count = 1;
    va_list copy;

    va_copy(copy, rest);
    while (va_arg(copy, char *))
        count++;
    va_end(copy);
    return count;
}

#define EXECUTES_A_LIST(name, is_in_path, call)                    \
    SILLAGE_API int name(const char *path, const char *first, ...) \
    {                                                              \
        va_list rest;                                              \
                                                                   \
        va_start(rest, first);                                     \
        const size_t count = count_words(rest);                    \
        char *words[count + 1];                                    \
        words[0] = (char *)first;                                  \
        for (size_t index = 1; index <= count; index++)            \
            words[index] = va_arg(rest, char *);                   \
        before_exec(path, is_in_path);                             \
        const int status = call;                                   \
        va_end(rest);                                              \
        return status;                                             \
    }
EXECUTES_A_LIST(execl, false, NEXT(execv)(path, words))
EXECUTES_A_LIST(execlp, true, NEXT(execvp)(path, words))
EXECUTES_A_LIST(execle, false, NEXT(execve)(path, words, va_arg(rest, char *const *)))

/* Elsewhere, jumps and switches are inferred at the next entry or exit. */
#if defined(__GLIBC__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#include <ucontext.h>
#include <unwind.h>

/* glibc hides the stack pointer in a jmp_buf by an exclusive or with a secret of the process. */
static uintptr_t hidden_stack(const struct __jmp_buf_tag *target)
{
#ifdef __x86_64__
    const uintptr_t rotated = target->__jmpbuf[6];

    return rotated >> 17 | rotated << 47;
#else
    return target->__jmpbuf[13];
#endif
}

static uintptr_t stack_of_context(const ucontext_t *context)
{
#ifdef __x86_64__
    return context->uc_mcontext.gregs[REG_RSP];
#else
    return context->uc_mcontext.sp;
#endif
}

static __attribute__((noinline)) uintptr_t own_stack(void)
{
    return STACK_OF_CALLER;
}

/* It is worked out for each jump, so that no copy of it lies in memory. */
static __attribute__((noinline)) uintptr_t stack_of_jump(const struct __jmp_buf_tag *target)
{
    jmp_buf known;

    _setjmp(known);
    return hidden_stack(target) ^ hidden_stack(known) ^ own_stack();
}

SILLAGE_API _Noreturn void __longjmp_chk(jmp_buf target, int value);

#define JUMPS(name)                                                               \
    SILLAGE_API void name(jmp_buf target, int value)                              \
    {                                                                             \
        calls_transfer(TRANSFER_LONGJMP, STACK_OF_CALLER, stack_of_jump(target)); \
        NEXT(name)(target, value);                                                \
        __builtin_unreachable();                                                  \
    }
JUMPS(longjmp)
JUMPS(_longjmp)
JUMPS(siglongjmp)
JUMPS(__longjmp_chk)

/* This ends in a tail call, so the context that is saved is the caller's own. */
SILLAGE_API int swapcontext(ucontext_t *saved, const ucontext_t *next)
{
    int (*const real)(ucontext_t *, const ucontext_t *) = NEXT(swapcontext);

    calls_transfer(TRANSFER_SWAP, STACK_OF_CALLER, stack_of_context(next));
    /* Only makecontext() needs these members to be set, so they are believed if they fit. */
    if (next->uc_link == saved &&
        stack_of_context(next) - (uintptr_t)next->uc_stack.ss_sp <= next->uc_stack.ss_size)
        calls_link_fiber((uintptr_t)next->uc_stack.ss_sp, next->uc_stack.ss_size, STACK_OF_CALLER);
    return real(saved, next);
}

SILLAGE_API int setcontext(const ucontext_t *next)
{
    calls_transfer(TRANSFER_CONTEXT, STACK_OF_CALLER, stack_of_context(next));
    return NEXT(setcontext)(next);
}

struct exception_unwinder {
    const void *caller; /* for which it was found */
    __typeof__(&_Unwind_SetIP) set_ip;
    __typeof__(&_Unwind_GetCFA) get_stack;
};

/* The one that the caller would have reached. A plug-in may have loaded it for itself alone. */
static struct exception_unwinder find_unwinder(const void *caller)
{
    void *scope = RTLD_NEXT;
    Dl_info object;

    if (!dlsym(scope, "_Unwind_SetIP") && dladdr(caller, &object))
        scope = dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return (struct exception_unwinder){caller, dlsym(scope, "_Unwind_SetIP"),
                                       dlsym(scope, "_Unwind_GetCFA")};
}

/* Each language's run-time library calls this to choose the code at which unwinding stops next. */
SILLAGE_API void _Unwind_SetIP(struct _Unwind_Context *context, _Unwind_Ptr address)
{
    static THREAD_LOCAL struct exception_unwinder unwinder;

    if (unwinder.caller != CALLER)
        unwinder = find_unwinder(CALLER);
    if (unwinder.get_stack)
        calls_transfer(TRANSFER_EXCEPTION, STACK_OF_CALLER, unwinder.get_stack(context));
    unwinder.set_ip(context, address);
}
#endif
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
