/* How the engine's own code waits, under the rule of worker.h. */
#pragma once

#include "session/engine/worker.h"
#include "session/store/store.h"

#include <sys/queue.h>

struct session_worker *worker_new(struct session *session);
/* Before the session is freed, which may wait, and after. The worker goes with its last job. */
void worker_detach(struct session_worker *worker);
void worker_release(struct session_worker *worker);
bool workers_are_busy(void);
/* That of the calling thread, or NULL. */
struct session_worker *worker_current(void);

bool worker_let_go(void);
void worker_take_back(const bool *has_let_go);

/* Lets others run during the call, which may touch only what belongs to this session's drains. */
#define UNLOCKED(call)                                                                       \
    ({                                                                                       \
        __attribute__((cleanup(worker_take_back))) const bool has_let_go_ = worker_let_go(); \
        call;                                                                                \
    })

/* A call to a file system or a relay that is under way, on any thread. */
struct file_call {
    struct session_worker *worker;  /* or NULL, if nobody will ask */
    const char *verb, *root, *path; /* the path is below the root, or NULL */
    uint64_t since;
    TAILQ_ENTRY(file_call) link;
};

void file_call_begin(struct file_call *call);
void file_call_end(struct file_call *call);

/* UNLOCKED, and known to session_obstacle() meanwhile. */
#define WATCHED_CALL(whose, what, folder, below, call)                             \
    ({                                                                             \
        __attribute__((cleanup(file_call_end))) struct file_call file_call_ = {    \
            .worker = (whose), .verb = (what), .root = (folder), .path = (below)}; \
        file_call_begin(&file_call_);                                              \
        UNLOCKED(call);                                                            \
    })
#define FILE_CALL(what, path, call) WATCHED_CALL(worker_current(), what, path, NULL, call)

/* Takes over a store, and makes each of its calls a WATCHED_CALL. `root` is for messages. */
struct store *watched_store_new(struct store *inner, const char *root,
                                struct session_worker *worker);
