/* Writes the index of a trace as an analysis reads it. */
#pragma once

#include "analysis/timeline/index.h"

struct index_builder;

/* Becomes the observer of an analysis that has read nothing yet. The file must be empty. */
struct index_builder *index_builder_new(struct analysis *analysis, int descriptor);
void index_builder_free(struct index_builder *builder);
DEFINE_CLEANUP(struct index_builder *, index_builder_free)

/* Reads one segment. Gives the number of events so far, or 0 if there is no more to do. */
uint64_t index_builder_read(struct index_builder *builder);
/* Whole once the analysis is finished. */
const struct timeline_outline *index_builder_outline(const struct index_builder *builder);
/* For after the analysis is finished. Gives the errno of the first write that failed, or 0. */
int index_builder_close(struct index_builder *builder, uint64_t fingerprint, const char *path,
                        const char *overview);
