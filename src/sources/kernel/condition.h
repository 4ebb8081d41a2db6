/* Translates a rule's filter into the kernel's own language, so that it runs before recording. */
#pragma once

#include "base/buffer.h"
#include "shared/filter/syntax.h"
#include "sources/kernel/layout.h"

/*
 * `tree` was parsed from `text`. If the filter names a field that the event lacks, no instance of
 * the event passes: `*absent` is then that name, and what was appended means nothing.
 */
MUST_CHECK struct error *condition_translate(const char *text, const struct filter_node *tree,
                                             const struct kernel_layout *layout, struct buffer *out,
                                             const struct filter_node **absent);
