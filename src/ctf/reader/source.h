/*
 * Where a reader's bytes come from: a set of files that grow at their end. Folders are one kind of
 * source, and a live connection is another.
 */
#pragma once

#include "ctf/reader/copies.h"
#include "ctf/reader/reader.h"

/* A kind of source may embed this in a struct of its own. It lasts as long as the source. */
struct source_file {
    char *path;                         /* for messages; a metadata file's ends with "/metadata" */
    uint64_t size;                      /* it may stop anywhere, and changes only in `update` */
    const struct source_file *metadata; /* which describes this file; NULL if this is metadata */
    bool is_abandoned;                  /* of metadata: its recorder was killed */
    bool is_compressed;                 /* its size and offsets are still those of its plain form */
};

struct byte_source {
    const struct source_kind *kind;
    VECTOR(struct source_file *) files; /* only appended to; metadata comes before its streams */
    /* No event that is yet to arrive is earlier than this, so later events wait for it to move. */
    int64_t complete_until;
    bool counts_cycles;      /* that time is on the streams' own clock, not in nanoseconds */
    warning_vector warnings; /* of an update, which the reader takes */
    bool has_ended;          /* nothing more will arrive */
    bool is_being_written;   /* even so, and a file may have been caught in mid-write */
};

struct source_kind {
    /*
     * Brings the members above up to date, such that the metadata describes all of the data. If
     * `wait` is set the reader has run dry, and this first blocks for a moment or until news.
     */
    struct error *(*update)(struct byte_source *source, bool wait);
    /* Copies `*size` bytes from below the file's size. Fewer only at a gap, or if it has gone. */
    struct error *(*read)(struct byte_source *source, const struct source_file *file,
                          uint64_t offset, void *bytes, size_t *size);
    /* The reader will not ask again for a file's bytes below `offset`. May be NULL. */
    void (*release)(struct byte_source *source, const struct source_file *file, uint64_t offset);
    /* These two are only for compressed files: see ctf/compressed/plain_view.h. */
    size_t (*head_at)(const struct source_file *file, uint64_t offset);
    uint64_t (*gap_end)(const struct source_file *file, uint64_t offset);
    void (*close)(struct byte_source *source);
};

/* The traces at or below some paths. Unless it follows them, it ends with its first update. */
struct byte_source *folder_source_new(const string_vector *paths, bool follow);

/* Takes the source, even if it fails. `options->follow` is not used: the source decides. */
MUST_CHECK struct error *reader_open_source(struct byte_source *source,
                                            const struct reader_options *options,
                                            struct reader **reader);
