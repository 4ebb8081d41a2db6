/*
 * The token by which the descendants of `record` know of it. They inherit it twice: in a variable,
 * and as the soft value of RLIMIT_LOCKS, which Linux keeps but has not enforced since 2.4.25. The
 * limit survives `env -i` and container runtimes, and the variable survives what resets limits.
 */
#pragma once

#include "shared/seccomp.h"

#include <stdbool.h>

#define RECORDING_VARIABLE "SILLAGE_RECORDING"
/* As the limit, this says that the variable is out of date. */
#define RECORDING_HAS_ENDED UINT64_C(0x5200000000000000)

enum {
    RECORDING_MOST_FILTERS = 15,
};

struct recording_token {
    int registry;                /* its segment, in the recorder's IPC namespace */
    uint16_t ipc_namespace;      /* the low bits of that namespace's number */
    unsigned depth;              /* how many recordings it is inside */
    unsigned filters;            /* how many seccomp filters the recorder is under */
    enum filter_verdict verdict; /* on those */
};

uint64_t recording_token_pack(const struct recording_token *token);
struct recording_token recording_token_unpack(uint64_t packed);

/* Which recording it is for, without the filters that a launcher may have added to the token. */
uint64_t recording_of_token(uint64_t packed);

/* What this process has inherited, or 0. Unless it may ask, it makes only the loader's calls. */
uint64_t recording_token_inherited(bool may_ask_kernel);
