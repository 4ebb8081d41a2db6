/*
 * One session's folder on the relay, and a note of how far it has got in its sender's records. The
 * note is what makes each record count once, whenever the relay is killed.
 */
#pragma once

#include "session/store/store.h"
#include "stream/relay/note.h"

struct archive {
    char *root, *note_path;
    int note_file;
    char *folder;        /* relative to the root */
    struct store *store; /* of that folder */
    uint64_t position;
    bool has_packets;      /* from this connection */
    bool has_lost_packets; /* somebody has deleted or cut a file of them */
    /* The append that is under way, if the path is not empty. */
    char pending_path[RELAY_MAX_PATH];
    uint64_t pending_size, written;
};

/* Checks that notes can be kept, and cuts back the appends that a killed relay left unfinished. */
MUST_CHECK struct error *archives_recover(const char *root);

/* A session that is new gets a folder of its own: `wanted`, or that with a number after it. */
MUST_CHECK struct error *archive_open(const char *root, const char *id, const char *wanted,
                                      struct archive **archive);
/* Drops an unfinished append. */
void archive_close(struct archive *archive);
DEFINE_CLEANUP(struct archive *, archive_close)
/* The session has ended, so its note goes, and its folder if that is empty. */
void archive_forget(struct archive *archive);

/* Makes its folder and its note again, if somebody has emptied the relay's. */
MUST_CHECK struct error *archive_restore(struct archive *archive);

MUST_CHECK struct error *archive_begin_append(struct archive *archive, const char *path,
                                              uint64_t offset);
MUST_CHECK struct error *archive_write(struct archive *archive, const char *bytes, size_t size);
/* Ends a record of any kind. */
MUST_CHECK struct error *archive_commit(struct archive *archive, uint64_t position);
