/*
 * The one error type. A function that can fail returns NULL or an error, which its caller owns
 * and passes up to the single place that prints it.
 */
#pragma once

#include "base/alloc.h"

#include <errno.h>

#define MUST_CHECK __attribute__((warn_unused_result))

struct error {
    char *cause;  /* what went wrong, with a capital and no full stop */
    char *remedy; /* what the user can do, in whole sentences; NULL if the cause says it all */
    int number;   /* the errno behind it, or 0 */
    int code;     /* for callers that tell failures apart; its meaning is the callee's, 0 if none */
};

MUST_CHECK struct error *error_new(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull));
/* Appends the text of an errno to the cause, and sets a remedy where that errno has a usual one. */
MUST_CHECK struct error *error_system(int number, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

/* These three return their argument, and pass NULL through. */
MUST_CHECK struct error *error_remedy(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
MUST_CHECK struct error *error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
MUST_CHECK struct error *error_code(struct error *error, int code);

MUST_CHECK struct error *error_copy(const struct error *error) __attribute__((returns_nonnull));

/* Writes "LABEL: cause" and the remedy to standard error, with control characters escaped. */
void error_print(const struct error *error, const char *label);
/* Prints an error that does not stop the command as a warning, and frees it. Accepts NULL. */
void error_warn(struct error *error);
void error_free(struct error *error);
DEFINE_CLEANUP(struct error *, error_free)

#define TRY(call)                          \
    do {                                   \
        struct error *try_error_ = (call); \
        if (try_error_)                    \
            return try_error_;             \
    } while (0)
