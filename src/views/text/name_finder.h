/* Finds the names of the process and the thread that emitted each event of a trace from `record`.
 */
#pragma once

#include "analysis/symbols/thread_names.h"
#include "views/text/json.h"

/* A zeroed one finds no names. */
struct name_finder {
    struct thread_names names;
    const struct field **tids; /* by class; NULL if there are no names */
    /* The next event is usually the same thread's. */
    const struct thread_life *life;
    const struct ctf_stream *stream;
    struct emitter_names found;
};

void name_finder_start(struct name_finder *finder, const struct reader *reader);
struct emitter_names name_finder_find(struct name_finder *finder, const struct ctf_event *event);
/* Frees what the finder holds. */
void name_finder_free(struct name_finder *finder);
