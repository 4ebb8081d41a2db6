/*
 * Where traces go: a tree of files that grow at their end. A folder is one kind of store and a
 * relay is another. Paths are relative to the store's root, and their folders are made as needed.
 *
 * Several threads may call at once, on different paths. A store keeps no descriptor for each file.
 * Whatever a call has done when it returns survives the caller's being killed.
 */
#pragma once

#include "error/error.h"

#include <stdint.h>
#include <sys/uio.h>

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
    /* Zero if there is no such file. */
    uint64_t (*size)(struct store *store, const char *path);
    /* Drops what a killed writer left of its last append. */
    struct error *(*truncate)(struct store *store, const char *path, uint64_t size);
    /* These two take a file or a whole folder. One that does not exist is no error. */
    struct error *(*remove)(struct store *store, const char *path);
    struct error *(*move)(struct store *store, const char *from, const char *to);
    /* For live viewers: the stream will have no more events before this time. May be NULL. */
    void (*idle)(struct store *store, const char *path, uint64_t time);
    /* Waits, for a bounded time, until readers can see everything. May be NULL. */
    struct error *(*settle)(struct store *store);
    void (*close)(struct store *store);
};

static inline void store_close(struct store *store)
{
    store->kind->close(store);
}
DEFINE_CLEANUP(struct store *, store_close)

/* Makes the folder if it is missing. */
MUST_CHECK struct error *folder_store_open(const char *root, struct store **store);
