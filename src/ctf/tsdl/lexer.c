#include "ctf/tsdl/lexer.h"

#include "base/buffer.h"

#include <ctype.h>

void lexer_fail(struct lexer *lexer, const char *format, ...)
{
    va_list arguments;

    if (lexer->error)
        return;
    va_start(arguments, format);
    AUTO_FREE char *cause = vformat_string(format, arguments);
    va_end(arguments);
    lexer->error = error_new("line %u: %s", lexer->line, cause);
    /* The last token may itself be only the start of one. */
    lexer->ran_out = lexer->at == lexer->end;
    lexer->token = (struct tsdl_token){.kind = TOKEN_END, .text = ""};
}

void lexer_fail_expecting(struct lexer *lexer, const char *what)
{
    const struct tsdl_token *token = &lexer->token;

    if (token->kind == TOKEN_END)
        lexer_fail(lexer, "expected %s, but the text ends", what);
    else
        lexer_fail(lexer, "expected %s, but found `%.*s`", what,
                   (int)(token->length < 40 ? token->length : 40), token->text);
}

static void skip_to(struct lexer *lexer, const char *place)
{
    for (; lexer->at < place; lexer->at++)
        lexer->line += *lexer->at == '\n';
}

static void skip_blanks(struct lexer *lexer)
{
    while (lexer->at < lexer->end) {
        const char *at = lexer->at;

        /* Some tracers pad their metadata with NULs. */
        if (isspace((unsigned char)*at) || !*at) {
            skip_to(lexer, at + 1);
        } else if (at[0] == '/' && at[1] == '/') {
            skip_to(lexer, memchr(at, '\n', lexer->end - at) ?: lexer->end);
        } else if (at[0] == '/' && at[1] == '*') {
            const char *close = at + 2;

            while (close < lexer->end && !(close[0] == '*' && close[1] == '/'))
                close++;
            skip_to(lexer, close < lexer->end ? close + 2 : close);
            if (close == lexer->end)
                lexer_fail(lexer, "a comment is never closed");
        } else {
            return;
        }
    }
}

static void scan_number(struct lexer *lexer)
{
    char *end;

    errno = 0;
    lexer->token.number = strtoull(lexer->at, &end, 0);
    lexer->at = end + strspn(end, "uUlL");
    if (errno)
        lexer_fail(lexer, "a number does not fit in 64 bits");
}

static void scan_string(struct lexer *lexer)
{
    const char *at = lexer->at + 1;

    while (at < lexer->end && *at != *lexer->at)
        at += *at == '\\' && at + 1 < lexer->end ? 2 : 1;
    skip_to(lexer, at < lexer->end ? at + 1 : at);
    if (at == lexer->end)
        lexer_fail(lexer, "a string is never closed");
}

void lexer_advance(struct lexer *lexer)
{
    enum tsdl_token_kind kind = TOKEN_SYMBOL;

    skip_blanks(lexer);

    const char *start = lexer->at;
    if (lexer->error || start == lexer->end) {
        kind = TOKEN_END;
    } else if (isalpha((unsigned char)*start) || *start == '_') {
        kind = TOKEN_WORD;
        while (isalnum((unsigned char)*lexer->at) || *lexer->at == '_')
            lexer->at++;
    } else if (isdigit((unsigned char)*start)) {
        kind = TOKEN_NUMBER;
        scan_number(lexer);
    } else if (*start == '"' || *start == '\'') {
        kind = TOKEN_STRING;
        scan_string(lexer);
    } else {
        lexer->at += strncmp(start, "...", 3) == 0 ? 3 : strncmp(start, ":=", 2) == 0 ? 2 : 1;
    }
    lexer->token.kind = lexer->error ? TOKEN_END : kind;
    lexer->token.text = start;
    lexer->token.length = lexer->error ? 0 : lexer->at - start;
}

bool lexer_sees(const struct lexer *lexer, const char *text)
{
    return lexer->token.length == strlen(text) &&
           memcmp(lexer->token.text, text, lexer->token.length) == 0;
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
    if (!lexer_sees(lexer, text))
        return false;
    lexer_advance(lexer);
    return true;
}

void lexer_expect(struct lexer *lexer, const char *text)
{
    if (!lexer_accept(lexer, text)) {
        AUTO_FREE char *quoted = format_string("`%s`", text);

        lexer_fail_expecting(lexer, quoted);
    }
}

bool lexer_until(struct lexer *lexer, const char *closer)
{
    if (lexer->token.kind != TOKEN_END && !lexer_sees(lexer, closer))
        return true;
    lexer_expect(lexer, closer);
    return false;
}

static void append_word(struct lexer *lexer, struct buffer *out)
{
    if (lexer->token.kind != TOKEN_WORD)
        lexer_fail_expecting(lexer, "a name");
    buffer_append(out, lexer->token.text, lexer->token.length);
    lexer_advance(lexer);
}

static const char *keep(struct lexer *lexer, const struct buffer *text)
{
    return text->size ? pool_adopt(lexer->pool, copy_bytes(text->data, text->size)) : "";
}

const char *lexer_take_word(struct lexer *lexer)
{
    AUTO_BUFFER struct buffer word = {0};

    append_word(lexer, &word);
    return keep(lexer, &word);
}

const char *lexer_take_path(struct lexer *lexer)
{
    AUTO_BUFFER struct buffer path = {0};

    append_word(lexer, &path);
    while (lexer_accept(lexer, ".")) {
        buffer_append_string(&path, ".");
        append_word(lexer, &path);
    }
    return keep(lexer, &path);
}

/* Reads what follows a backslash, and moves past it. */
static char unescape(const char **at)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    bool is_hex = **at == 'x' || **at == 'X';
    char digits[4] = {0};
    size_t count = 0;

    for (const char *digit = *at + is_hex; count < (is_hex ? 2 : 3); digit++) {
        if (is_hex ? !isxdigit((unsigned char)*digit) : *digit < '0' || *digit > '7')
            break;
        digits[count++] = *digit;
    }
    if (count) {
        *at += is_hex + count;
        return (char)strtoul(digits, NULL, is_hex ? 16 : 8);
    }

    char letter = *(*at)++;
    const char *known = strchr(letters, letter);
    return known ? controls[known - letters] : letter;
}

const char *lexer_take_string(struct lexer *lexer)
{
    AUTO_BUFFER struct buffer text = {0};

    if (lexer->token.kind != TOKEN_STRING) {
        lexer_fail_expecting(lexer, "a string");
        return "";
    }

    const char *end = lexer->token.text + lexer->token.length - 1;
    for (const char *at = lexer->token.text + 1; at < end;) {
        char character = *at++;

        if (character == '\\')
            character = unescape(&at);
        buffer_append(&text, &character, 1);
    }
    lexer_advance(lexer);
    return keep(lexer, &text);
}

uint64_t lexer_take_number(struct lexer *lexer)
{
    bool is_negative = !lexer_accept(lexer, "+") && lexer_accept(lexer, "-");

    if (lexer->token.kind != TOKEN_NUMBER)
        lexer_fail_expecting(lexer, "a number");

    uint64_t number = lexer->token.number;
    lexer_advance(lexer);
    return is_negative ? -number : number;
}
