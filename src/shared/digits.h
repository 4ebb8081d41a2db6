/*
 * Numbers in the few texts that every program reads and writes as it starts. strtoul() and
 * snprintf() would cost it seven page faults in libc, which is a sixth of what the library adds.
 */
#pragma once

#include <stdint.h>

/* Moves `*text` past the blanks and the digits that it reads. Letters are in lower case. */
static inline uint64_t read_digits(const char **text, unsigned base)
{
    uint64_t number = 0;

    while (**text == ' ' || **text == '\t')
        ++*text;
    for (unsigned digit; (digit = **text >= 'a'  ? **text - 'a' + 10U
                                  : **text > '9' ? base
                                                 : **text - (unsigned)'0') < base;
         ++*text)
        number = number * base + digit;
    return number;
}

/* Ends the string, and gives its end. */
static inline char *write_decimal(char *out, uint32_t number)
{
    char *end = out + 1;

    for (uint32_t rest = number; rest > 9; rest /= 10)
        end++;
    for (char *at = end; at > out; number /= 10)
        *--at = (char)('0' + number % 10);
    *end = 0;
    return end;
}
