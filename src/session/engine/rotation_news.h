/* How an engine tells its triggers of rotations. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rotation_news {
    char *session;
    uint32_t owner_uid;
    uint64_t id;
    uint64_t time; /* of the monotonic clock */
    bool is_finished;
    char *archive; /* of one that is finished; NULL if it failed */
};

struct rotation_listener {
    /*
     * It is called on a session's worker, with the engine's lock, and copies what it keeps. True if
     * somebody waits for that rotation to finish.
     */
    bool (*hear)(void *listener, const struct rotation_news *news);
    void *data;
};
