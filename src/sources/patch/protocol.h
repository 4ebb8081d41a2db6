/*
 * How a program gets its plans from `sillage record`. It connects to an abstract SOCK_SEQPACKET
 * socket, asks about each module that it has loaded, and then tells how the patching went.
 */
#pragma once

#include "sources/patch/plan.h"

#include <limits.h>

/*
 * The recorder's seccomp_count_exactly(), a secret in hexadecimal, and the socket's name, with
 * colons between. A program with another count does not ask: a filter that the recorder lacks may
 * kill it for making a socket.
 */
#define PATCH_SERVER_VARIABLE "SILLAGE_PATCH_SERVER"
/* For programs in another network namespace, the socket has the same name here too. */
#define PATCH_SOCKET_FOLDER "/dev/shm/"

enum {
    /* While a plan takes its time, the recorder sends a byte with no file this often. */
    PATCH_HEARTBEAT_MS = 200,
    PATCH_SILENCE_MS = 5000,
    PATCH_LONGEST_WAIT_MS = 300000,
    PATCH_RUNTIME_NAME_SIZE = 24,
};

enum patch_request_kind {
    PATCH_QUESTION, /* it comes with the module's open file, and gets a patch_answer */
    PATCH_OUTCOME,
    PATCH_FUNCTION_QUESTION, /* its `path` is MODULE:FUNCTION, of an interpreter's */
};

struct patch_request {
    uint64_t secret;
    uint64_t fingerprint;
    uint8_t kind, is_main, has_hooks;
    char runtime[PATCH_RUNTIME_NAME_SIZE]; /* for which the process is to be left alone, or "" */
    int32_t failure; /* the errno for which the file was not opened, or nothing was patched */
    uint32_t refused[REFUSAL_COUNT]; /* by the program */
    char path[PATH_MAX];             /* is sent only as far as its end */
};

/*
 * The answer is a single byte with a file, which starts so. The module's choice follows. If
 * anything is to be patched, a treatment for each function comes next, and the plan is a second
 * file.
 */
struct patch_answer {
    uint64_t size, choice_size;
    uint64_t treatments_offset;  /* or 0 */
    uint64_t wants_every_module; /* else only the executable and those with hooks */
    uint64_t treatment;          /* all of the answer to a PATCH_FUNCTION_QUESTION */
};
