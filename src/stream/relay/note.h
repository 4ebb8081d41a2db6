/* What a relay notes on its disk of each session that has not ended. */
#pragma once

#include "base/vector.h"
#include "stream/relay/protocol.h"

/*
 * Below the output folder, while any session is unfinished. No sender can name it, since a first
 * name may not start with a dot.
 */
#define ARCHIVE_NOTES ".sessions"

enum {
    NOTE_VERSION = 1,
};

/* It fits in a page, so a kill cannot tear its write. */
struct note {
    uint64_t version, position, pending_size;
    char pending_path[RELAY_MAX_PATH];
    char folder[RELAY_MAX_PATH + sizeof "-10000"];
};

/* Adds the folder of each such session of any relay whose output holds this absolute path. */
void relay_notes_list_folders(const char *path, string_vector *folders);
