/* Under `record`, CPython's functions are traced in place of the interpreter's own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether this program is CPython, and the library was there before the interpreter started. */
bool python_is_followed(void);

/* In interpreted_calls.h. `frame` tells the calls of one function apart. */
void interpreted_call_enter(const void *function, const void *frame, uint32_t treatment);
void interpreted_call_leave(const void *function, const void *frame);
