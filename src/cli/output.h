/* Where a command's long output goes: standard output, a file, or a pager. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    OUTPUT_BATCH_BYTES = 60 << 10,
};

struct command_output {
    FILE *file;
    const char *path; /* NULL for standard output */
    bool is_terminal, is_paged;
    struct buffer pending;
    int failure; /* the errno of the first failed write */
};

/* A NULL path or "-" means standard output, which `may_page` sends to a pager on a terminal. */
MUST_CHECK struct error *output_open(struct command_output *output, const char *path,
                                     bool may_page);
/* Writes what is pending. False once a write has failed, which output_close reports. */
bool output_flush(struct command_output *output);
/* The same, and then writes a large text without copying it. */
bool output_write(struct command_output *output, const char *text, size_t size);
/* Prints and frees a warning, in its place among the output. */
void output_warn(struct command_output *output, struct error *warning);
/* Gives `error` if there is one, and otherwise any failure to write. Waits for the pager. */
MUST_CHECK struct error *output_close(struct command_output *output, struct error *error);

/* Flushes once a batch is pending. */
static inline bool output_keep_up(struct command_output *output)
{
    return output->pending.size < OUTPUT_BATCH_BYTES || output_flush(output);
}
