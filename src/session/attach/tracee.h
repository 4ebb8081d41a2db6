/*
 * Stopping the threads of another process with ptrace. Whenever their tracer dies, they go on as if
 * it had let them go: no stop that it asks for ends in a signal, and it takes no signal from them.
 */
#pragma once

#include "session/attach/image.h"
#include "session/attach/processor.h"

enum tracee_stop {
    STILL_RUNNING,
    TRACEE_HAS_ENDED,
    STOPPED_ON_REQUEST,
    STOPPED_FOR_SIGNAL,   /* which it gets when it goes on */
    STOPPED_WITH_PROCESS, /* by SIGSTOP or its kin */
    STOPPED_AT_CALL,      /* before or after a system call */
};

struct tracee {
    pid_t thread;
    enum tracee_stop stop;
    int signal;
    struct thread_call call; /* that it was waiting in, just before it was stopped */
    bool is_rewound;         /* for processor_hide_interruption() */
};

typedef VECTOR(struct tracee) tracee_vector;

enum {
    /* In a frame's ss_flags: a value that sigaltstack() refuses, so that nothing changes. */
    KEEP_SIGNAL_STACK = 0x7f00,
};

/*
 * Calls `work`, which may use the rest of this file, on a thread of its own. The end of that thread
 * lets go of any tracee that is left, even one that ptrace could not as it has not stopped yet.
 */
MUST_CHECK struct error *tracees_work_on(pid_t pid, struct error *(*work)(void *), void *context);

/* A deadline by which any thread that can stop has done so, even on a busy machine. */
uint64_t tracee_soon(void);
/* Looks at the thread without disturbing it. */
struct tracee tracee_observe(pid_t thread);
/* Asks it to stop. A thread that has ended is no error. */
MUST_CHECK struct error *tracee_seize(const struct image *image, struct tracee *tracee);
enum tracee_stop tracee_await(struct tracee *tracee, uint64_t deadline);
MUST_CHECK struct error *tracee_explain_delay(const struct image *image,
                                              const struct tracee *tracee);
/* To its next stop, which is at the start or the end of a system call at the latest. */
enum tracee_stop tracee_go_on(struct tracee *tracee, uint64_t deadline);
/* The same, but past any system call. */
enum tracee_stop tracee_coast(struct tracee *tracee, uint64_t deadline);
void tracee_release(struct tracee *tracee);
/* A signal that would do nothing to the thread, whose mask that is, but stop it now; or 0. */
int tracee_find_idle_signal(const struct tracee *tracee, uint64_t mask);
/* Whether a signal is on its way to a handler in that thread. */
bool tracee_awaits_handler(const struct tracee *tracee);

/* Every thread but `spared`, also those that start meanwhile. Release them even after a failure. */
MUST_CHECK struct error *tracees_stop_all(const struct image *image, pid_t spared,
                                          tracee_vector *tracees);
void tracees_release(tracee_vector *tracees);

/* `set` is one of elf.h's NT_ numbers. The first gives how many bytes it read, or 0. */
size_t tracee_read_registers(pid_t thread, int set, void *bytes, size_t size);
bool tracee_read_all_registers(pid_t thread, int set, struct buffer *bytes);
bool tracee_write_registers(pid_t thread, int set, const void *bytes, size_t size);

/* The words from a stopped thread's stack pointer up, as far as a handler's frame could lie. */
void tracee_read_stack(const struct image *image, uint64_t sp, struct buffer *stack);
