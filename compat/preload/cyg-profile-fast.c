/*
 * Function entries, and exits with no payload. A reader can only pair them by counting, so each
 * thread keeps its own stack of calls here, and emits the exits that longjmp(), an exception or a
 * switch of coroutines skipped.
 */
#include "announce.h"
#include "control/hub.h"
#include "function_hooks.h"
#include "next.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

BUILTIN_EVENT(entered, "lttng_ust_cyg_profile_fast:func_entry", LEVEL_FUNCTION,
              BUILTIN_ADDRESS(addr));
BUILTIN_EVENT(left, "lttng_ust_cyg_profile_fast:func_exit", LEVEL_FUNCTION);

/* Under `record`, calls have no process id. This event, in another channel, has each thread's. */
BUILTIN_EVENT(thread_began, "lttng_ust_statedump:thread", SILLAGE_TRACE);
static bool is_under_record;

/* An inlined function has the `stack` and `call_site` of the one that contains it. */
struct call {
    uintptr_t stack; /* lower in deeper calls */
    const void *function, *call_site;
    const void *hook_site; /* the instruction that announced the entry */
};

enum {
    MAX_CALLS = 16384 /* deeper ones are recorded, but not checked */
};
#define CALLS_SIZE (MAX_CALLS * sizeof(struct call))

static THREAD_LOCAL struct {
    struct call *calls;
    size_t capacity;
    size_t depth; /* may pass the capacity */
} thread;

static pthread_key_t calls_key;
static bool has_key;

static void free_calls(void *calls)
{
    thread.capacity = thread.depth = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    munmap(calls, CALLS_SIZE);
}

__attribute__((constructor)) static void start(void)
{
    has_key = !pthread_key_create(&calls_key, free_calls);
    is_under_record = getenv(HUB_VARIABLE);
    BUILTIN_REGISTER(&entered, &left);
}

/* Tried once in a thread. Static thread-local storage would come out of every thread's stack. */
static __attribute__((noinline)) void begin_thread(void)
{
    const int saved = errno;

    thread.calls = MAP_FAILED;
    thread.calls = mmap(NULL, CALLS_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (thread.calls != MAP_FAILED) {
        pthread_setspecific(calls_key, thread.calls);
        thread.capacity = MAX_CALLS;
    }
    errno = saved;
    if (is_under_record)
        BUILTIN_EMIT(&thread_began, NULL, {0});
}

static inline size_t known_depth(void)
{
    return thread.depth < thread.capacity ? thread.depth : thread.capacity;
}

static inline void leave(const void *function)
{
    thread.depth -= thread.depth > 0;
    BUILTIN_EMIT(&left, function, {0});
}

static void unwind_to(size_t depth)
{
    while (thread.depth > depth)
        leave(thread.depth <= thread.capacity ? thread.calls[thread.depth - 1].function : NULL);
}

/* A call can't begin above one that still runs, unless both were inlined into one frame. */
static void unwind_before(const struct call *call)
{
    size_t alive = thread.depth;

    /* Above the outermost call lies another stack, such as a signal handler's. */
    if (call->stack > thread.calls[0].stack)
        return;
    for (size_t depth = known_depth(); depth && thread.calls[depth - 1].stack <= call->stack;
         depth--) {
        const struct call *other = &thread.calls[depth - 1];

        if (other->call_site != call->call_site || other->hook_site == call->hook_site)
            alive = depth - 1;
    }
    unwind_to(alive);
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
    if (!sillage_site_enabled(&entered))
        return;

    const struct call call = {(uintptr_t)__builtin_frame_address(0), function, call_site, CALLER};
    if (__builtin_expect(!thread.calls, 0) && !thread.depth && has_key)
        begin_thread();
    if (known_depth() && thread.calls[known_depth() - 1].stack <= call.stack)
        unwind_before(&call);

    const size_t depth = thread.depth;
    if (depth < thread.capacity)
        thread.calls[depth] = call;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.depth = depth + 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* A signal handler may have used the place before it was counted. */
    if (depth < thread.capacity && thread.calls[depth].stack != call.stack)
        thread.calls[depth] = call;

    announce(function);
    sillage_site_emit_from(&entered, &(union sillage_value){(uintptr_t)function}, function);
}

/*
 * The depth of the call that is returning, or zero. Of a recursive function's calls, those below
 * `stack` can't outlive this moment, so it is the outermost of them.
 */
static size_t find_returning(const void *function, uintptr_t stack)
{
    size_t found = 0;

    for (size_t depth = known_depth(); depth; depth--) {
        const struct call *call = &thread.calls[depth - 1];

        if (found && call->stack > stack)
            break;
        if (call->function == function && (!found || call->stack > thread.calls[found - 1].stack))
            found = depth;
    }
    return found;
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    /* When the function jumps here after its epilogue, the stack is already its caller's. */
    const uintptr_t stack = (uintptr_t)__builtin_frame_address(0) - (CALLER == call_site);

    if (!known_depth() ||
        (thread.depth > thread.capacity && stack <= thread.calls[thread.capacity - 1].stack)) {
        leave(function);
        return;
    }
    /* If it is not there, its exit went out when another coroutine's calls were unwound. */
    const size_t depth = find_returning(function, stack);
    if (depth)
        unwind_to(depth - 1);
}
