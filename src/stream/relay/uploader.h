/* The thread that carries a spool to its relay, and connects again whenever the link fails. */
#pragma once

#include "stream/relay/spool.h"

struct uploader;

/* The strings of a spool's label. */
enum {
    LABEL_URL,
    LABEL_ID,
    LABEL_HOST,
    LABEL_SESSION,
    LABEL_DATE,
    LABEL_SNAPSHOT,
    LABEL_LIVE_TIMER,
    LABEL_FORMAT,
    LABEL_VIEWERS_NEED, /* of the relay: COMPRESSION_1, or nothing */
};

/* On success the uploader owns the spool. */
MUST_CHECK struct error *uploader_start(struct spool *spool, struct uploader **uploader);
/* Leaves the spool on disk for a later uploader. */
void uploader_stop(struct uploader *uploader);
/* Gives the uploader up. It delivers the rest, however long that takes, and deletes the spool. */
void uploader_finish(struct uploader *uploader);
/* How many of those are still at it. */
unsigned uploaders_finishing(void);

/* Waits briefly for the relay's first answer. Only a lasting rejection is an error. */
MUST_CHECK struct error *uploader_check(struct uploader *uploader);
/*
 * Makes sure that `size` more bytes keep the spool within its limit plus `extra`. It waits for as
 * long as the relay is taking data, and fails once the relay is away.
 */
MUST_CHECK struct error *uploader_make_room(struct uploader *uploader, uint64_t size,
                                            uint64_t extra);
/* The spool now ends here. */
void uploader_advance(struct uploader *uploader, uint64_t head);
/* If it is not, this asks for another try. */
bool uploader_is_connected(struct uploader *uploader);
/* Waits, for a bounded time, until the relay has everything or has taken some more. */
MUST_CHECK struct error *uploader_settle(struct uploader *uploader);
/* What a user should know now, or NULL. */
struct error *uploader_problem(struct uploader *uploader);
bool uploader_may_clear(struct uploader *uploader);
