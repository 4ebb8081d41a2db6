/*
 * Has a thread of another process call some functions, and then go on as if it had not.
 *
 * Before the thread is sent anywhere, all that it needs to come back lies on its own stack, as the
 * frame of a signal would. One write of its registers starts the errand, which ends in
 * rt_sigreturn(). So the tracer may die at any step. A tracer that lives meets the thread just
 * before that end, if it was in a system call, and leaves the rest to the kernel: only that can
 * tell whether a signal which came meanwhile should end the call.
 */
#pragma once

#include "session/attach/errand_layout.h"
#include "session/attach/loader.h"

enum {
    MOST_ERRAND_STEPS = 48,
    ERRAND_DATA_SIZE = 3072,
};

struct errand_memory {
    struct errand_header header;
    uint64_t ignored; /* the destination of results that nobody wants */
    struct errand_step steps[MOST_ERRAND_STEPS];
    _Alignas(uint64_t) char data[ERRAND_DATA_SIZE];
};

struct thread_errand {
    struct errand_memory memory; /* as the thread left it, once the errand has run */
    uint64_t address;            /* of that, in the other process */
    uint64_t copy;        /* of a function there that is like memcpy(), for at least 1 byte */
    uint64_t system_call; /* of libc's syscall() */
    pid_t thread;
    size_t step_count, data_used;
    bool is_too_large;
    bool watches_calls; /* write_steps() sets it, to have after_call() until errand_add_release() */
};

struct errand_order {
    /* Adds the steps. It is called once the thread is chosen, and so the errand's address known. */
    void (*write_steps)(struct thread_errand *errand, void *context);
    /* It is called at the end of a system call, while the thread is held. */
    void (*after_call)(struct thread_errand *errand, long number, long result, void *context);
    void *context;
    /*
     * Until errand_add_release(), the other threads are stopped too, except while the errand waits
     * for one of them. A child that one forked would find the loader half-way.
     */
    bool holds_others;
    uint64_t patience_ns; /* for a thread to come to a safe point */
};

MUST_CHECK struct error *errand_run(struct image *image, const struct loader *loader,
                                    const struct errand_order *order, struct thread_errand *errand);

/* A call that comes after the last one, and whose result is ignored, unless the caller changes it.
 */
struct errand_step *errand_add_step(struct thread_errand *errand, uint64_t function, uint64_t first,
                                    uint64_t second, uint64_t third);
void errand_add_release(struct thread_errand *errand);
/* Zeroed room in the errand's memory. */
void *errand_add_data(struct thread_errand *errand, size_t size);
/* These two give an address in the other process. */
uint64_t errand_add_string(struct thread_errand *errand, const char *text);
uint64_t errand_address_of(const struct thread_errand *errand, const void *part_of_memory);
