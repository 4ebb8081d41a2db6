#include "cli/output.h"

#include "base/escape.h"

#include <signal.h>
#include <string.h>

static struct error *start_pager(struct command_output *output)
{
    const char *pager = getenv("PAGER") ?: "exec $(command -v less || echo cat)";

    if (!*pager)
        return NULL;
    /* Keep colours, and get out of the way of an output that fits the screen. */
    setenv("LESS", "FRX", false);
    output->file = popen(pager, "we");
    if (!output->file)
        return error_system(errno, "Cannot start the pager");
    output->is_paged = true;
    /* The pager has the terminal until it ends, and its user decides when that is. */
    signal(SIGINT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    return NULL;
}

struct error *output_open(struct command_output *output, const char *path, bool may_page)
{
    *output = (struct command_output){.file = stdout};
    if (path && strcmp(path, "-") != 0) {
        output->path = path;
        output->file = fopen(path, "we");
        if (!output->file)
            return error_system(errno, "Cannot create %s", path);
    }
    output->is_terminal = isatty(fileno(output->file));
    return may_page && output->is_terminal ? start_pager(output) : NULL;
}

static bool write_all(struct command_output *output, const char *at, size_t left)
{
    /* stdio would split each batch in two writes. */
    while (left && !output->failure) {
        ssize_t count = write(fileno(output->file), at, left);

        if (count < 0) {
            output->failure = errno == EINTR ? 0 : errno;
        } else {
            at += count;
            left -= count;
        }
    }
    return !output->failure;
}

bool output_flush(struct command_output *output)
{
    size_t size = output->pending.size;

    output->pending.size = 0;
    return write_all(output, output->pending.data, size);
}

bool output_write(struct command_output *output, const char *text, size_t size)
{
    return output_flush(output) && write_all(output, text, size);
}

void output_warn(struct command_output *output, struct error *warning)
{
    if (output->is_paged) {
        buffer_append_string(&output->pending, "Warning: ");
        escape_lines_for_terminal(&output->pending, warning->cause);
        buffer_append_string(&output->pending, "\n");
        error_free(warning);
    } else {
        output_flush(output);
        error_warn(warning);
    }
}

struct error *output_close(struct command_output *output, struct error *error)
{
    output_flush(output);
    buffer_free(&output->pending);
    if (output->is_paged) {
        if (pclose(output->file) == 0 || error)
            return error;
        return error_remedy(error_new("The pager failed"), "Check $PAGER, or use --no-pager.");
    }
    if (output->path) {
        bool has_failed = ferror(output->file);

        if ((fclose(output->file) != 0 || has_failed) && !output->failure)
            output->failure = errno;
    }
    if (error || !output->failure)
        return error;
    return error_system(output->failure, "Cannot write to %s", output->path ?: "standard output");
}
