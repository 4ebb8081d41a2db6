/* What copying, packing and editing leave in and around a trace's folder, or take from it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

typedef VECTOR(struct error *) warning_vector;

/* As tracers name their streams, such as channel0_3. */
bool is_named_like_stream(const char *name);
/* As notes, backups and the files of desktops are named. */
bool is_named_like_litter(const char *name);

/*
 * Of a file and its duplicate, such as "channel0_0 (1)", frees the name of the shorter and sets it
 * to NULL. Warns of each stream that is there only in compressed form, unless `warnings` is NULL.
 */
void copies_drop_duplicates(const char *folder, string_vector *names, warning_vector *warnings);
/* Warns of each stream that is shorter than LTTng's index of it says. */
void copies_check_index(const char *folder, warning_vector *warnings);
/* NULL unless the file, whose folder has no metadata, is a stream. */
struct error *copies_explain_orphan(const char *path);
/* NULL unless the file is an archive, or compressed. */
struct error *copies_explain_archive(const char *path);
