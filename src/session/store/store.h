/*
 * Where traces go: a tree of files that grow at their end. A folder is one kind of store and a
 * relay is another. Paths are relative to the store's root, and their folders are made as needed.
 *
 * Several threads may call at once, on different paths. A store keeps no descriptor for each file.
 * Whatever a call has done when it returns survives the caller's being killed.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* The codes of errors from `settle` and `problem`. They are clear of the engine's other codes. */
enum {
    STORE_INCOMPLETE = 1000, /* readers cannot see all that was appended */
    STORE_CATCHING_UP,       /* the same, but another `settle` would get further */
};

struct store {
    const struct store_kind *kind;
};

struct store_kind {
    /*
     * Adds one whole packet, or whole declarations of metadata, to a file that is `offset` bytes
     * long. On failure the file is as it was.
     */
    struct error *(*append)(struct store *store, const char *path, uint64_t offset,
                            const struct iovec *parts, int part_count);
    /* Zero if there is no such file. A folder has some other size. */
    uint64_t (*size)(struct store *store, const char *path);
    /* Drops what a killed writer left of its last append. */
    struct error *(*truncate)(struct store *store, const char *path, uint64_t size);
    /* These two take a file or a whole folder. One that does not exist is no error. */
    struct error *(*remove)(struct store *store, const char *path);
    struct error *(*move)(struct store *store, const char *from, const char *to);
    /* Makes a folder, and fails with EEXIST if the name is taken. NULL for a relay. */
    struct error *(*claim)(struct store *store, const char *path);
    /*
     * For live viewers. With a NULL path: every event before this time, of every stream, has been
     * appended. With a path and UINT64_MAX: that stream has ended. May be NULL.
     */
    void (*idle)(struct store *store, const char *path, uint64_t time);
    /* Waits, for a bounded time, until readers can see everything. May be NULL. */
    struct error *(*settle)(struct store *store);
    /* What a user should know now, such as that a relay is away, or NULL. May be NULL.
     * This and the next never wait. */
    struct error *(*problem)(struct store *store);
    /* Refuses if whoever keeps the files forbids clearing them. May be NULL. */
    struct error *(*check_clear)(struct store *store);
    /* The trace is complete, and only `close` will follow. May be NULL. */
    void (*finish)(struct store *store);
    void (*close)(struct store *store);
};

static inline void store_close(struct store *store)
{
    store->kind->close(store);
}
DEFINE_CLEANUP(struct store *, store_close)

/* Makes the folder if it is missing. */
MUST_CHECK struct error *folder_store_open(const char *root, struct store **store);
/* The same for root, which then does everything there under that user's identity. */
MUST_CHECK struct error *owned_store_open(const char *root, uid_t user, gid_t group,
                                          struct store **store);

/* A trace, or one snapshot, that goes to a relay. */
struct remote_target {
    const char *url;
    const char *session;
    int64_t created;      /* seconds since 1970 */
    const char *snapshot; /* its folder's name, or NULL */
    bool is_ctf_2, is_compressed;
    uint64_t live_timer_us; /* 0 unless the session is live */
    const char *spool;      /* a folder of the store's own, for what is not delivered yet */
};

struct remote_kind {
    /* Takes up where an earlier store with the same spool left off, however that one ended. */
    struct error *(*open)(const struct remote_target *target, struct store **store);
    /* Delivers, in the background, every spool in the folder but those at the paths in `kept`. */
    void (*deliver_leftovers)(const char *folder, const string_vector *kept);
};

/* Like `mkdir -p` and `rm -rf`. */
MUST_CHECK struct error *make_folders(const char *path, mode_t mode);
MUST_CHECK struct error *remove_tree(const char *path);
