/* The parts of an explanation, and what it could not see, in words. Nothing here is escaped. */
#pragma once

#include "analysis/explain/explain.h"

/* A word for scripts, which is kept for good. */
const char *path_step_key(enum path_step_kind kind);
/* Of the call, the lock or the like that a step is about, to be freed; or NULL. */
char *path_step_name(struct analysis *analysis, const struct path_step *step);
/* To be freed. */
char *part_in_words(const struct explanation *explanation, const struct explained_part *part);
void list_blind_spots(const struct explanation *explanation, string_vector *sentences);
