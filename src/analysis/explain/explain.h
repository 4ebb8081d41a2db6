/*
 * Says where the time of one span or call went, beside that of typical ones. A first reading of the
 * trace chooses them (subject.h), a second keeps what all threads did meanwhile (excerpt.h), and
 * each moment is then charged to the end of the chain of waits that led from it (path.h).
 */
#pragma once

#include "analysis/explain/path.h"
#include "analysis/explain/subject.h"

/* A line of an explanation. Those that follow it at a greater depth are parts of it. */
struct explained_part {
    unsigned depth;
    /* They differ where calls lead to one another and spend nearly all their time in the last. */
    const struct path_node *first, *last;
};

struct explanation {
    struct analysis *analysis;
    struct subject_choice choice;
    /* That of the subject, and then those of the typical instances. */
    struct excerpt excerpts[1 + MOST_TYPICAL];
    uint64_t typical_duration;
    struct path_tree tree;
    /* Among equals in depth, what added most to a typical instance's time comes first. */
    VECTOR(struct explained_part) parts;
};

/* Free the explanation even if it fails. */
MUST_CHECK struct error *explain_run(const struct explain_request *request,
                                     fields_describer *describe, struct explanation *explanation);
void explanation_free(struct explanation *explanation);
#define AUTO_EXPLANATION __attribute__((cleanup(explanation_free)))
