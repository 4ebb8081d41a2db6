/* The buffers of a channel: making them, handing them to a drain, and ending them. */
#pragma once

#include "session/drain/drain.h"
#include "session/engine/disposal.h"
#include "session/engine/ipc_namespace.h"
#include "shared/channel_memory.h"

struct session;

/* A channel's memory for one user or process, and the drain that empties it. */
struct channel_buffer {
    struct channel_memory *memory;
    size_t size;
    struct ipc_namespace *ipc;
    int segment; /* or -1 */
    char *file;  /* if the memory is a file's, under --shm-path */
    uid_t user;
    pid_t creator;
    bool is_private;    /* it has a folder under ust/pid, and ends with its last program */
    bool is_containers; /* the same, but under ust/container, and it ends with the container */
    bool has_ended;     /* but is kept for snapshots */
    bool is_finished;   /* its totals are in the session's state */
    bool has_standby;   /* a copy of this process has it attached too: see session_fork() */
    uint64_t announced_epoch;         /* see session_announce_streams() */
    struct memory_disposal *disposal; /* if set, it takes the segment when that is removed */
    char *channel_name;
    struct drain drain;
    struct queue_reader *reader; /* of a queue's buffer, which the drain leaves alone */
};

/* The parts of a channel that are not saved. */
struct channel {
    VECTOR(struct channel_buffer *) buffers;
    /* Found and mapped, for the session's worker to adopt. Only this is added to from outside. */
    VECTOR(struct channel_buffer *) unadopted;
    bool lacks_ids;            /* a program has had more kinds of event than it holds */
    string_vector fired_rules; /* the names of those that some event has matched */
    struct drain_waits waits;  /* in buffers that are finished */
    struct source_feed *feed;  /* once a source has written to it, or NULL */
};

struct ring_geometry channel_geometry(const struct session *session, size_t index);
/* Makes the buffers that can be made before any program is seen. */
MUST_CHECK struct error *channel_open(struct session *session, size_t index);
/* Makes a buffer that is mapped one of the channel's. */
struct channel_buffer *buffer_adopt(struct session *session, size_t index,
                                    const struct channel_buffer *mapped);
/* Starts to drain it, unless that is under way or the session has nowhere to write. */
MUST_CHECK struct error *buffer_start(struct session *session, struct channel_buffer *buffer);
MUST_CHECK struct error *channel_adopt_file(struct session *session, size_t index,
                                            const char *folder, int flags);
/* Stores what it holds, and adds that to the session's state. */
void buffer_finish(struct session *session, struct channel_buffer *buffer);
/* It waits only before it frees, so the caller can drop its pointer afterwards. */
void buffer_remove(struct channel_buffer *buffer);
/* Leaves it for the next engine. */
void buffer_detach(struct channel_buffer *buffer);
void channel_drop_unadopted(struct channel *channel);
void channel_remove_buffers(struct channel *channel);
unsigned buffer_users(const struct channel_buffer *buffer);

/* Whether it goes once no program has it attached. */
static inline bool may_have_ended(const struct channel_buffer *buffer)
{
    return buffer->is_private || buffer->ipc->is_empty;
}
