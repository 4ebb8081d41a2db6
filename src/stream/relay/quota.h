/* How much of the relay's disk each sending host has, so that none can fill it for the others. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_QUOTA "50%"

struct host_usage {
    char *host;
    uint64_t bytes; /* too many if files have been deleted since they were measured */
    uint64_t measure_again_ms;
};

/* A zeroed one has no limit. */
struct quotas {
    uint64_t bytes;
    unsigned percent; /* of the room that a host could have: what it holds, and what is free */
    VECTOR(struct host_usage) hosts;
};

/* A size, a percentage or "unlimited". */
MUST_CHECK struct error *quotas_parse(const char *text, struct quotas *quotas);
void quotas_free(struct quotas *quotas);

struct quota_account {
    struct quotas *quotas;
    const char *root, *host;
    bool by_session; /* its folders are ROOT/SESSION/HOST-DATE, not ROOT/HOST */
};

/* Counts bytes that are about to be written, or fails with EDQUOT. */
MUST_CHECK struct error *quota_take(const struct quota_account *account, uint64_t bytes);
void quota_give_back(const struct quota_account *account, uint64_t bytes);
