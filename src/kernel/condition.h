/* Translates a rule's filter into the kernel's own language, so that it runs before recording. */
#pragma once

#include "filter/syntax.h"
#include "kernel/layout.h"
#include "memory/buffer.h"

/*
 * `tree` was parsed from `text`. If the filter names a field that the event lacks, no instance of
 * the event passes: `*absent` is then that name, and what was appended means nothing.
 */
MUST_CHECK struct error *condition_translate(const char *text, const struct filter_node *tree,
                                             const struct layout *layout, struct buffer *out,
                                             const struct filter_node **absent);
