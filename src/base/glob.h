/*
 * The patterns of rules and filters: `*` matches any run of characters, and a backslash makes the
 * next character literal. Inline and free of calls, so the probe may use it in a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool glob_matches(const char *pattern, const char *text, size_t length)
{
    /* Only the latest star ever needs to take more text, so there is no deeper backtracking. */
    const char *after_star = NULL;
    size_t star_end = 0;

    for (size_t at = 0; at < length;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = at;
            continue;
        }
        const char *literal = pattern + (pattern[0] == '\\' && pattern[1]);
        if (*literal && *literal == text[at]) {
            pattern = literal + 1;
            at++;
        } else if (after_star) {
            pattern = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern;
}
