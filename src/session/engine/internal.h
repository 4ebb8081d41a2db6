/* What the files of the engine share. */
#pragma once

#include "session/drain/drain.h"
#include "session/engine/engine.h"
#include "session/engine/outreach.h"
#include "session/engine/space.h"
#include "session/engine/state.h"
#include "session/engine/waiting.h"
#include "shared/channel_memory.h"
#include "shared/registry.h"
#include "shared/rules.h"

typedef VECTOR(struct error *) error_vector;
typedef VECTOR(struct trace_writer *) trace_vector;

/* A channel's memory for one user or process, and the drain that empties it. */
struct channel_buffer {
    struct channel_memory *memory;
    size_t size;
    struct ipc_space *space;
    int segment; /* or -1 */
    char *file;  /* if the memory is a file's, under --shm-path */
    uid_t user;
    pid_t creator;
    bool is_private;    /* it has a folder under ust/pid, and ends with its last program */
    bool is_containers; /* the same, but under ust/container, and it ends with the container */
    bool has_ended;     /* but is kept for snapshots */
    bool is_finished;   /* its totals are in the session's state */
    bool has_standby;   /* a copy of this process has it attached too: see session_fork() */
    char *channel_name;
    struct drain drain;
    struct tap_reader *reader; /* of a tap's buffer, which the drain leaves alone */
};

/* The parts of a channel that are not saved. */
struct channel {
    VECTOR(struct channel_buffer *) buffers;
    /* Found and mapped, for the session's worker to adopt. Only this is added to from outside. */
    VECTOR(struct channel_buffer *) arrivals;
    bool lacks_ids;            /* a program has had more kinds of event than it holds */
    string_vector fired_rules; /* the names of those that some event has matched */
    struct drain_waits waits;  /* in buffers that are finished */
    struct kernel_feed *feed;  /* of a kernel channel that has recorded, or NULL */
};

struct session {
    struct engine *engine;
    struct session_config *config;
    struct session_state state;
    VECTOR(struct channel) channels; /* as the configuration's, and as state.channels */
    trace_vector traces;
    struct drain_output output;
    error_vector problems; /* since the last start */
    uint64_t changed_at;   /* when it was last started or configured */
    uint64_t next_rotation, next_live_flush;

    struct session_worker *worker;
    bool is_tending_queued;
    /* While a change is not saved yet, programs and clients must go on seeing what was before. */
    const struct session_config *previous_config;
    bool is_starting;
    bool is_being_adopted; /* its store is not open yet */
};

struct known_registry {
    struct registry *registry;
    struct ipc_space *space;
    int segment;
    uid_t user;
    uint32_t troubles_read;
    uint32_t change; /* that the last publication made */
};

struct engine {
    char *run_directory;             /* NULL for `record` */
    const struct remote_kind *relay; /* the same */
    unsigned place;                  /* among a registry's owners */
    uint64_t home;
    uint64_t token, recording; /* of `record`, or 0: see shared/recording.h */
    uint64_t identity; /* marks its segments; the same for every daemon of one user and home */
    uint32_t cpu_count;
    bool clock_is_counter;
    int64_t time_offset; /* of its time namespace */
    VECTOR(struct session *) sessions;
    /* Taps come last, so a program writes an event to its sessions before any tap hears of it. */
    size_t tap_count;
    uint64_t sessions_made;
    size_t adoptions_left;

    VECTOR(struct ipc_space *) spaces; /* the first is its own */
    struct outreach outreach;
    VECTOR(struct known_registry) registries; /* the first is its own */
    string_vector invalid_events;
    struct trouble refusals[16]; /* the latest providers that programs could not take in */
    size_t refusal_count;
    uint32_t rules_serial;
    bool has_published;
    bool has_new_space; /* since the last session_fork() */

    int events, alarm, timer; /* an epoll set of the other two */
    uint64_t next_sweep;
    int tap_alarm;
    uint64_t arrivals;
};

/* `buffer` is each of the session's buffers in turn. */
#define FOR_EACH_BUFFER(buffer, session)            \
    VECTOR_FOR_EACH(channel_, &(session)->channels) \
        VECTOR_FOR_EACH(place_, &channel_->buffers) \
            for (struct channel_buffer *buffer = *place_; buffer; buffer = NULL)

/* engine.c */
uint64_t random_number(void);
void engine_set_timer(struct engine *engine);
void engine_add_session(struct engine *engine, struct session *session);

/* session.c */
struct session *session_new(struct engine *engine, struct session_config *config);
void session_free(struct session *session);
/* Buffers that nothing drains are what a snapshot reads, so they outlast a stop. */
bool session_keeps_buffers(const struct session *session);
/* Stores what all its buffers hold, and removes them. */
void session_finish_buffers(struct session *session);
/* Keeps the error for the next report, unless it is there already. Accepts NULL. */
void session_note(struct session *session, struct error *problem);
void session_pause(struct session *session);
void session_resume(struct session *session);

/* adoption.c: the sessions have been loaded. Their workers may still be at it when this returns. */
void engine_adopt_sessions(struct engine *engine);

/* publish.c: makes the rules of all active sessions the ones that programs follow. */
MUST_CHECK struct error *engine_publish(struct engine *engine);
/* The same in a container that it has just entered. It also removes what a killed daemon left. */
MUST_CHECK struct error *engine_publish_in(struct engine *engine, struct ipc_space *space);
void engine_withdraw_from(struct engine *engine, struct ipc_space *space);
void engine_unpublish(struct engine *engine);
void remove_stale_rules(const struct engine *engine, const struct ipc_space *space);
/* Whether it is active and has a channel for programs. */
bool session_traces_programs(const struct session *session);

/* registries.c */
MUST_CHECK struct error *registries_open(struct engine *engine, const struct home *home);
/* Finds new registries, hands programs' troubles to the sessions, and lets go of deserted
 * registries. */
void registries_refresh(struct engine *engine);
void registries_refresh_in(struct engine *engine, const struct ipc_space *only);
/* Gives the registries of a space, or of all if that is NULL, the rules of their space. */
void registries_publish(struct engine *engine, const struct ipc_space *space);
bool registries_include(const struct engine *engine, const struct ipc_space *space, int segment);
bool registry_lacks_rules(const struct engine *engine, const struct ipc_space *space, int segment);
bool registries_have_programs(struct engine *engine, struct ipc_space *space);
void registries_leave(struct engine *engine, const struct ipc_space *space);
void registries_close(struct engine *engine);
/* The engine's place among the owners of a registry there. */
unsigned engine_place_in(const struct engine *engine, const struct ipc_space *space);
typedef VECTOR(struct sillage_description *) description_vector;
void registries_describe_events(const struct engine *engine, description_vector *events);

/* trouble.c */
/* Tells each session that traces programs. */
void engine_note_missed(struct engine *engine, struct error *cause);
MUST_CHECK struct error *shared_memory_error(int number, const char *purpose);
/* NULL if it is nonsense. The channel is NULL for a trouble that concerns all. */
struct error *trouble_explain(const struct trouble *trouble, const struct session *session,
                              const struct channel_config *channel);

/* buffer.c */
struct ring_geometry channel_geometry(const struct session *session, size_t index);
/* Makes the buffers that can be made before any program is seen. */
MUST_CHECK struct error *channel_open(struct session *session, size_t index);
/* Makes a buffer that is mapped one of the channel's. */
struct channel_buffer *buffer_adopt(struct session *session, size_t index,
                                    const struct channel_buffer *mapped);
/* Starts to drain it, unless that is under way or the session has nowhere to write. */
MUST_CHECK struct error *buffer_start(struct session *session, struct channel_buffer *buffer);
/* The buffer of the engine's own user, or NULL. These two also look among the arrivals. */
struct channel_buffer *channel_own_buffer(const struct session *session, size_t index);
struct channel_buffer *channel_user_buffer(const struct session *session, size_t index, uid_t user);
MUST_CHECK struct error *channel_adopt_file(struct session *session, size_t index,
                                            const char *folder, int flags);
/* Stores what it holds, and adds that to the session's state. */
void buffer_finish(struct session *session, struct channel_buffer *buffer);
/* It waits only before it frees, so the caller can drop its pointer afterwards. */
void buffer_remove(struct channel_buffer *buffer);
/* Leaves it for the next engine. */
void buffer_detach(struct channel_buffer *buffer);
void channel_drop_arrivals(struct channel *channel);
void channel_remove_buffers(struct channel *channel);
/* Whether it has a trace of its own, which no later buffer continues. */
bool buffer_stands_alone(const struct channel_buffer *buffer);
unsigned buffer_users(const struct channel_buffer *buffer);

/* kernel_channel.c: makes the kernel record what an active session's configuration asks for. */
MUST_CHECK struct error *kernel_channels_follow(struct session *session);
/* Moves what the kernel holds into the buffers, whose drains must not be paused. */
void kernel_channels_flush(struct session *session);
void kernel_channels_dump_state(struct session *session);
/* Around a fork, and in the copy once the original has died. */
void kernel_channels_lock(struct session *session);
void kernel_channels_unlock(struct session *session);
void kernel_channels_take_over(struct session *session);
void kernel_channels_end(struct session *session);
void kernel_channel_end(struct channel *channel);
/* Waits until a channel that has ended is gone from the kernel. Leaves another to be adopted. */
void kernel_channel_free(struct channel *channel);

/* sweep.c: adopts the buffers that programs made, and removes those that nobody needs. */
void engine_find_buffers(struct engine *engine);
void engine_find_buffers_in(struct engine *engine, struct ipc_space *space);
/* The same, and then each session that needs it is tended by its worker. */
void engine_sweep(struct engine *engine);
/* For a session's own worker: the second first looks for new buffers. */
void session_tend_buffers(struct session *session);
void session_sweep(struct session *session);
/* Has its worker tend its buffers and keep its schedule. */
void session_ask_tending(struct session *session);
/* Whether its maker died before attaching it, or before marking it for removal. */
bool segment_is_abandoned(const struct shmid_ds *status);
bool engine_awaits_exits(const struct engine *engine);

/* tap.c */
MUST_CHECK struct error *tap_reader_open(struct session *session, struct channel_buffer *buffer);
void tap_reader_close(struct tap_reader *reader);
/* Finishes with those that a killed daemon was closing. */
void taps_close_stopped(struct engine *engine);

/* traces.c */
struct trace_writer *trace_of_user(struct session *session, size_t index, uid_t user);
struct trace_writer *trace_of_process(struct session *session, size_t index,
                                      struct channel_buffer *buffer, pid_t pid);
void traces_describe_channel(struct session *session, size_t index, struct trace_writer *trace);
void traces_drop_unused(struct session *session);
struct history *history_find(const struct session *session, size_t index, uid_t user);
void history_note(struct session *session, const struct channel_buffer *buffer);
void histories_restore(struct session *session);

/* ring_file.c */
char *ring_folder(const struct session *session);
char *ring_file_path(const struct session *session, size_t index, const char *folder);
MUST_CHECK struct error *ring_file_open(const struct session *session, size_t index,
                                        const char *folder, int flags,
                                        struct channel_buffer *buffer);
void ring_file_unmap(struct channel_buffer *buffer);

/* output.c: `below` is a folder of the destination, or NULL. On a relay it is a snapshot's. */
MUST_CHECK struct error *destination_open(const struct session *session, const char *destination,
                                          const char *below, struct store **store);
/* Makes a new folder there: `wanted`, or that with a number after it. The name is to be freed. */
MUST_CHECK struct error *destination_claim(const struct session *session, const char *destination,
                                           const char *wanted, char **name);
/* Opens the session's store, unless it is open or the session has none. */
MUST_CHECK struct error *session_open_output(struct session *session);
/* Before the first start: moves to a subfolder if the session's folder holds another trace. */
MUST_CHECK struct error *session_claim_folder(struct session *session);
/* Keeps other sessions out of a folder that has just been emptied. */
void session_keep_folder(struct session *session);
/* Takes back what a first start wrote before it failed. */
void session_give_up_folder(struct session *session);
/* How users are shown a destination, or a folder of it. */
char *destination_below(const char *destination, const char *folder);
MUST_CHECK struct error *output_settle(const struct drain_output *output);
/* Those of sessions that were destroyed while their relay was away. */
void deliver_leftover_spools(const struct engine *engine);

/* chunk.c */
int64_t measure_clock_offset(void);
void chunk_point_output(struct session *session);
/* Finishes moving or removing the previous chunk, if that is still to do. */
MUST_CHECK struct error *chunk_retire(struct session *session);
/* Archives the present chunk and begins the next. Gives the archive's path. */
MUST_CHECK struct error *chunk_archive(struct session *session, char **path);
/* Sets the times of rotations and live flushes, and makes those that are due. */
void session_set_schedule(struct session *session);
bool session_is_due(const struct session *session);
void session_keep_time(struct session *session);

/* idle_rules.c */
/* Whether every program has the event, because libsillage declares it. */
bool is_library_event(const char *name);
void note_fired_rules(struct session *session, const struct channel_buffer *buffer);
void find_idle_rules(struct session *session, struct session_report *report);
