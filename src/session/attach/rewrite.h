/*
 * Writes the agent's changes into a process whose threads are all stopped, and takes them out. Each
 * change works without the others, and no kill can tear one, so this may end anywhere.
 */
#pragma once

#include "session/attach/image.h"
#include "sources/patch/site_list.h"

typedef VECTOR(struct patch_site) patch_site_vector;

struct rewrite {
    patch_site_vector code, slots; /* in order of address */
    size_t left_out;               /* sites of code that could not be written safely */
    uint64_t pause_ns;             /* for which the threads were last stopped */
};

/* From the addresses of the agent's two lists, either of which may be 0. */
MUST_CHECK struct error *rewrite_read(const struct image *image, uint64_t code, uint64_t slots,
                                      struct rewrite *rewrite);
MUST_CHECK struct error *rewrite_apply(const struct image *image, struct rewrite *rewrite);
/* The image may also be that of a child, which has inherited the changes. */
MUST_CHECK struct error *rewrite_undo(const struct image *image, struct rewrite *rewrite);
/* Whether any change is in place, as far as can be seen without stopping the process. */
bool rewrite_is_in(const struct image *image, const struct rewrite *rewrite);
void rewrite_clear(struct rewrite *rewrite);
