/* The tokens of TSDL, the metadata language of CTF 1.8. */
#pragma once

#include "base/error.h"
#include "ctf/pool.h"

#include <stdbool.h>
#include <stdint.h>

enum tsdl_token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_SYMBOL,
};

struct tsdl_token {
    enum tsdl_token_kind kind;
    const char *text; /* as written */
    size_t length;
    uint64_t number;
};

/* After the first error every token is TOKEN_END, so a parser needs no early returns. */
struct lexer {
    const char *at, *end; /* a NUL follows the text */
    unsigned line;
    struct tsdl_token token;
    struct pool *pool;
    struct error *error;
    bool ran_out; /* the error is that the text ends too soon, which more text may mend */
};

void lexer_advance(struct lexer *lexer);
void lexer_fail(struct lexer *lexer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void lexer_fail_expecting(struct lexer *lexer, const char *what);

/* Whether the token is this word or symbol. */
bool lexer_sees(const struct lexer *lexer, const char *text);
bool lexer_accept(struct lexer *lexer, const char *text);
void lexer_expect(struct lexer *lexer, const char *text);
/* False, having passed it, at a list's closing symbol; false also on an error. */
bool lexer_until(struct lexer *lexer, const char *closer);

/* These give text that belongs to the pool, and "" on an error. */
const char *lexer_take_word(struct lexer *lexer);
const char *lexer_take_path(struct lexer *lexer); /* words joined by dots */
const char *lexer_take_string(struct lexer *lexer);
/* With an optional sign; a negative number wraps. */
uint64_t lexer_take_number(struct lexer *lexer);
