#include "views/text/stack_lines.h"

#include "analysis/symbols/stacks.h"
#include "base/escape.h"
#include "base/shorten.h"
#include "base/starts_with.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    INDENT = 6,
    WIDEST_NAME = 60,
    NARROWEST_NAME = 20,
    BRIEF_LINES = 3,
};

/* Where " (FILE:LINE)" starts, or else the end. */
static const char *source_in(const char *frame)
{
    const size_t length = strlen(frame);
    const char *open = strrchr(frame, '(');

    return open && open > frame && open[-1] == ' ' && isdigit((unsigned char)frame[length - 2])
               ? open - 1
               : frame + length;
}

static char *fit_frame(const char *frame, size_t width)
{
    const char *const source = source_in(frame);
    AUTO_FREE char *name = copy_bytes(frame, source - frame);
    const size_t room = MAX(width, text_width(source) + NARROWEST_NAME) - text_width(source);
    AUTO_FREE char *fitted = shorten_name(name, MIN(room, WIDEST_NAME));

    return format_string("%s%s", fitted, source);
}

static bool starts_threads(const char *frames)
{
    return starts_with(frames, "__libc_start_") ||
           starts_with(frames, "start_thread" STACK_SEPARATOR);
}

void stack_lines_print(FILE *out, const char *title, const char *stack, size_t width, bool is_brief)
{
    const size_t gap = text_width(STACK_SEPARATOR), ending = gap + 1;
    const size_t first_indent = INDENT + text_width(title) + strlen(": ");
    AUTO_BUFFER struct buffer safe = {0};
    size_t used = 0, lines = 1;

    buffer_append_string(&safe, "");
    escape_for_terminal(&safe, stack, strlen(stack));
    for (char *frame = safe.data, *end; frame && !starts_threads(frame); frame = end) {
        if ((end = strstr(frame, STACK_SEPARATOR))) {
            *end = '\0';
            end += strlen(STACK_SEPARATOR);
        }

        AUTO_FREE char *text = fit_frame(frame, width - MIN(width, first_indent + ending));
        if (frame == safe.data)
            continue;
        if (!used) {
            fprintf(out, "\n%*s%s: ", INDENT, "", title);
            used = first_indent;
        } else if (used + gap + text_width(text) + ending <= width) {
            fputs(STACK_SEPARATOR, out);
            used += gap;
        } else if (is_brief && lines++ == BRIEF_LINES) {
            fputs(STACK_SEPARATOR "…", out);
            return;
        } else {
            fprintf(out, "\n%*s%s", INDENT + 1, "", STACK_SEPARATOR);
            used = INDENT + 1 + gap;
        }
        fputs(text, out);
        used += text_width(text);
    }
}
