/*
 * Applies `apply` to each item, all in one edit. An item that is refused only because things are
 * already as asked does not stop the others: it gets a warning, and its refusal goes in `skipped`.
 */
#pragma once

#include "cli/session/current.h"

struct batch {
    struct error *(*apply)(struct session_config *config, size_t item, void *data);
    void *data;
    size_t count;
    const char *session;    /* set by batch_run() */
    struct error **skipped; /* one for each item; NULL for those that were applied */
    int refusal;            /* the code of the last of them, or 0 */
};

MUST_CHECK struct error *batch_run(const struct arguments *arguments, struct batch *batch);
void batch_free(struct batch *batch);
#define AUTO_BATCH __attribute__((cleanup(batch_free)))
