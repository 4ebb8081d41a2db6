/* Cuts a filter's text into words, and points at faults in it. */
#pragma once

#include "filter/syntax.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NAME, /* with its `$`, if it has one */
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_STRING, /* with its quotes */
    TOKEN_SYMBOL,
};

struct token {
    enum token_kind kind;
    const char *start;
    size_t length;
    uint64_t integer;
    double real;
};

/* Replaces the token with the one after it. Begin with {.start = text}. */
MUST_CHECK struct error *token_advance(const char *text, struct token *token);
bool token_is(const struct token *token, const char *spelling);
/* The contents of a TOKEN_STRING, in which only `*` and `\` are still escaped. */
char *token_string(const struct token *token);
