#include "base/error.h"

#include "base/buffer.h"
#include "base/escape.h"

#include <stdio.h>
#include <string.h>

#define FORMAT_REST(format)                              \
    ({                                                   \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        char *text_ = vformat_string(format, arguments); \
        va_end(arguments);                               \
        text_;                                           \
    })

static const char *usual_remedy(int number)
{
    switch (number) {
    case EACCES:
    case EPERM:
        return "Check the owner and permissions, or choose a place that you may use.";
    case ENOSPC:
    case EDQUOT:
        return "Free some space, or choose another file system.";
    case EROFS:
        return "Choose a file system that can be written.";
    case EMFILE:
        return "Raise the limit on open files (ulimit -n).";
    case EFBIG:
        return "Raise the limit on file size (ulimit -f).";
    default:
        return NULL;
    }
}

struct error *error_new(const char *format, ...)
{
    struct error *error = NEW(struct error);

    error->cause = FORMAT_REST(format);
    return error;
}

struct error *error_system(int number, const char *format, ...)
{
    AUTO_FREE char *action = FORMAT_REST(format);
    struct error *error = error_new("%s: %s", action, strerror(number));

    error->number = number;
    error->remedy = copy_string(usual_remedy(number));
    return error;
}

struct error *error_remedy(struct error *error, const char *format, ...)
{
    if (error) {
        AUTO_FREE char *replaced = error->remedy;
        error->remedy = FORMAT_REST(format);
    }
    return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    if (error) {
        AUTO_FREE char *prefix = FORMAT_REST(format);
        AUTO_FREE char *cause = error->cause;
        error->cause = format_string("%s: %s", prefix, cause);
    }
    return error;
}

struct error *error_code(struct error *error, int code)
{
    if (error)
        error->code = code;
    return error;
}

void error_print(const struct error *error, const char *label)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_printf(&text, "%s: ", label);
    escape_lines_for_terminal(&text, error->cause);
    buffer_append_string(&text, "\n");
    if (error->remedy) {
        escape_lines_for_terminal(&text, error->remedy);
        buffer_append_string(&text, "\n");
    }
    fputs(text.data, stderr);
}

void error_warn(struct error *error)
{
    if (error)
        error_print(error, "Warning");
    error_free(error);
}

struct error *error_copy(const struct error *error)
{
    struct error *copy = copy_bytes(error, sizeof *error);

    copy->cause = copy_string(error->cause);
    copy->remedy = copy_string(error->remedy);
    return copy;
}

void error_free(struct error *error)
{
    if (!error)
        return;
    free(error->cause);
    free(error->remedy);
    free(error);
}
