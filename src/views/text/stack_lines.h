/* A stack on the lines under its row of a table. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/*
 * `stack` is as stack_text() gives it. Its first frame is left to the row itself, and those with
 * which libc starts a thread are left out. Each line starts with a newline.
 */
void stack_lines_print(FILE *out, const char *title, const char *stack, size_t width,
                       bool is_brief);
