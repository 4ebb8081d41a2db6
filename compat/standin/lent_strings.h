/*
 * Lets an event with strings be recorded from its filter stack, which staging.h says is unsafe in
 * general. It is safe if each string is one of the tracepoint's own arguments, since those outlive
 * the probe. So a relay notes the arguments on the way in, and each event's pointers are compared.
 */
#pragma once

#include <sillage/event.h>
#include <stdbool.h>

enum {
    /* Those that are in registers on every processor, after the probe's own. */
    NOTED_ARGUMENTS = 5,
};

struct lent_strings {
    uint8_t count;
    struct {
        uint8_t value, argument; /* indices */
    } pairs[NOTED_ARGUMENTS];
};

#pragma GCC visibility push(hidden)
/* A signal handler's event may replace them, which only makes the comparison fail. */
extern __thread const char *noted_arguments[NOTED_ARGUMENTS]
    __attribute__((tls_model("initial-exec")));

/* Stands for a probe, whose address must be the word before the one that its argument points at. */
void lent_strings_relay(void);
#pragma GCC visibility pop

/*
 * Guesses that the strings are the signature's `char *` parameters, in order. False if they can't
 * be, or if the filter stack does not hold the event's values as they are.
 */
bool lent_strings_guess(struct lent_strings *strings, const struct sillage_description *description,
                        const char *signature);

static inline const char *lent_argument(const struct lent_strings *strings, unsigned index)
{
    return noted_arguments[strings->pairs[index].argument];
}

static inline bool is_lent(const struct lent_strings *strings, unsigned index,
                           const union sillage_value *values)
{
    return lent_argument(strings, index) == values[strings->pairs[index].value].string;
}
