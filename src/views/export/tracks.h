/* The tracks of a Perfetto trace, and the order in which the two ends of their slices are written.
 */
#pragma once

#include "analysis/analysis.h"
#include "views/export/packets.h"

struct track_set {
    struct packet_writer *writer;
    const struct analysis *analysis;
    struct map described; /* by id */
    struct map nestings;  /* by id: the beginnings that are held back */
    struct map lanes;     /* by process and name, for spans that do not nest */
};

/* These give a track's id, and describe it if it is new. A NULL name is the thread's own track. */
uint64_t track_of_thread(struct track_set *tracks, const struct traced_thread *thread,
                         const char *name);
/* A counter of the thread's process. Its name must last as long as the set. */
uint64_t track_of_counter(struct track_set *tracks, const struct traced_thread *thread,
                          const char *name, bool counts_bytes);
/* One of no process. Its name must last too, and a number that is not negative follows it. */
uint64_t track_of_machine(struct track_set *tracks, const char *name, int number);
/* One of the process's on which a span that does not nest overlaps no other. */
uint64_t track_apart(struct track_set *tracks, const struct slice *slice);

/* Writes the slice, which begins with `event` and the arguments that the writer has noted. */
void tracks_add_slice(struct track_set *tracks, const struct slice *slice, Wire__Event *event);
/* Writes what is held back, and the names that processes and threads had at the end. */
void tracks_finish(struct track_set *tracks);
/* Frees what the set holds. */
void tracks_free(struct track_set *tracks);
