#include "shared/filter/token.h"

#include "base/buffer.h"

#include <ctype.h>
#include <locale.h>

enum {
    QUOTED_AROUND_FAULT = 60 /* bytes, on each side */
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

struct error *filter_error(const char *text, size_t position, size_t length, const char *format,
                           ...)
{
    const size_t size = strlen(text);
    size_t start = position > QUOTED_AROUND_FAULT ? position - QUOTED_AROUND_FAULT : 0;
    size_t end = size - position > QUOTED_AROUND_FAULT ? position + QUOTED_AROUND_FAULT : size;
    AUTO_BUFFER struct buffer quote = {0}, carets = {0};
    va_list arguments;

    while (start < position && continues_character(text[start]))
        start++;
    while (continues_character(text[end]))
        end++;
    buffer_append_string(&quote, start ? "..." : "");
    buffer_append_string(&carets, start ? "   " : "");
    for (size_t at = start; at < end; at++) {
        buffer_append(&quote, iscntrl((unsigned char)text[at]) ? " " : &text[at], 1);
        if (at < position + length && !continues_character(text[at]))
            buffer_append_string(&carets, at < position ? " " : "^");
    }
    va_start(arguments, format);
    AUTO_FREE char *fault = vformat_string(format, arguments);
    va_end(arguments);
    return error_new("Bad filter: %s\n    %s%s\n    %s%s", fault, quote.data,
                     end < size ? "..." : "", carets.data, position == size ? "^" : "");
}

bool token_is(const struct filter_token *token, const char *spelling)
{
    return token->length == strlen(spelling) && !memcmp(token->start, spelling, token->length);
}

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static struct error *skip_blanks(const char *text, struct filter_token *token)
{
    for (;;) {
        token->start += strspn(token->start, " \t\r\n\f\v");
        if (!strncmp(token->start, "//", 2)) {
            token->start += strcspn(token->start, "\n");
        } else if (!strncmp(token->start, "/*", 2)) {
            const char *end = strstr(token->start + 2, "*/");

            if (!end)
                return filter_error(text, token->start - text, 2, "this comment never ends");
            token->start = end + 2;
        } else {
            return NULL;
        }
    }
}

static struct error *scan_number(const char *text, struct filter_token *token)
{
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    char *integer_end, *real_end;

    token->real = strtod_l(token->start, &real_end, plain);
    freelocale(plain);
    errno = 0;
    token->integer = strtoull(token->start, &integer_end, 0);

    /* 09 is a mistake in an octal integer, not a real number. */
    const bool is_real = real_end > integer_end + strspn(integer_end, "0123456789");
    const char *end = is_real ? real_end : integer_end;
    const size_t suffix = word_length(end);
    token->kind = is_real ? TOKEN_REAL : TOKEN_INTEGER;
    token->length = end + suffix - token->start;
    if (suffix > (is_real ? 1 : 3) || strspn(end, is_real ? "fFlL" : "uUlL") != suffix)
        return error_remedy(
            filter_error(text, token->start - text, token->length, "this is not a number"),
            "Numbers are written as in C: 42, 0x2a, 052 (octal) or 4.2e1.");
    if (!is_real && errno == ERANGE)
        return filter_error(text, token->start - text, token->length,
                            "this integer does not fit in 64 bits");
    return NULL;
}

static struct error *scan_string(const char *text, struct filter_token *token, const char *quote)
{
    const char *at = quote + 1;

    for (; *at != *quote; at++) {
        if (!*at || (*at == '\\' && !at[1]))
            return filter_error(text, quote - text, 1, "this string has no closing quote");
        if (*at == '\\' && !strchr("\\*\"'", *++at))
            return error_remedy(filter_error(text, at - 1 - text, 2, "unknown escape"),
                                "A backslash may come before *, a quote or another backslash.");
    }
    token->kind = TOKEN_STRING;
    token->length = at + 1 - token->start;
    return NULL;
}

char *token_string(const struct filter_token *token)
{
    const char *end = token->start + token->length - 1;
    char *contents = allocate(token->length, 1), *out = contents;
    bool after_wildcard = false;

    for (const char *at = strchr(token->start, *end) + 1; at < end; at++) {
        const bool repeats_wildcard = after_wildcard && *at == '*';

        after_wildcard = *at == '*';
        if (*at == '\\' && strchr("\\*", *++at))
            *out++ = '\\';
        if (!repeats_wildcard)
            *out++ = *at;
    }
    return contents;
}

static struct error *scan_symbol(const char *text, struct filter_token *token)
{
    static const char *const pairs[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "->"};

    token->kind = TOKEN_SYMBOL;
    token->length = 1;
    for (size_t index = 0; index < COUNT_OF(pairs); index++)
        if (!strncmp(token->start, pairs[index], 2))
            token->length = 2;
    if (strchr("()[].:+-*/%!~<>=&^|", *token->start))
        return NULL;
    return error_remedy(filter_error(text, token->start - text, 1, "unexpected character"),
                        "Names are those of C, and text goes between plain double quotes.");
}

struct error *token_advance(const char *text, struct filter_token *token)
{
    *token = (struct filter_token){.start = token->start + token->length};
    TRY(skip_blanks(text, token));

    const char *start = token->start, *quote = start + (*start == 'L');
    if (!*start)
        return NULL;
    if (*quote == '"' || *quote == '\'')
        return scan_string(text, token, quote);
    if (isdigit((unsigned char)start[*start == '.']))
        return scan_number(text, token);
    token->length = *start == '$' ? 1 + word_length(start + 1) : word_length(start);
    token->kind = TOKEN_NAME;
    return token->length ? NULL : scan_symbol(text, token);
}
