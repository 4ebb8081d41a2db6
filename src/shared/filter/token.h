/* Cuts a filter's text into words, and points at faults in it. */
#pragma once

#include "shared/filter/syntax.h"

enum filter_token_kind {
    TOKEN_END,
    TOKEN_NAME, /* with its `$`, if it has one */
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_STRING, /* with its quotes */
    TOKEN_SYMBOL,
};

struct filter_token {
    enum filter_token_kind kind;
    const char *start;
    size_t length;
    uint64_t integer;
    double real;
};

/* Replaces the token with the one after it. Begin with {.start = text}. */
MUST_CHECK struct error *token_advance(const char *text, struct filter_token *token);
bool token_is(const struct filter_token *token, const char *spelling);
/* The contents of a TOKEN_STRING, in which only `*` and `\` are still escaped. */
char *token_string(const struct filter_token *token);
