/* The thread that carries a spool to its relay, and connects again whenever the link fails. */
#pragma once

#include "stream/relay/spool.h"

struct uplink;

/* The strings of a spool's label. */
enum {
    LABEL_URL,
    LABEL_ID,
    LABEL_HOST,
    LABEL_SESSION,
    LABEL_DATE,
    LABEL_SNAPSHOT,
    LABEL_LIVE_TIMER,
};

/* On success the uplink owns the spool. */
MUST_CHECK struct error *uplink_start(struct spool *spool, struct uplink **uplink);
/* Leaves the spool on disk for a later uplink. */
void uplink_stop(struct uplink *uplink);
/* Gives the uplink up. It delivers the rest, however long that takes, and deletes the spool. */
void uplink_finish(struct uplink *uplink);
/* How many of those are still at it. */
unsigned uplinks_finishing(void);

/* Waits briefly for the relay's first answer. Only a lasting rejection is an error. */
MUST_CHECK struct error *uplink_check(struct uplink *uplink);
/*
 * Makes sure that `size` more bytes keep the spool within its limit plus `extra`. It waits for as
 * long as the relay is taking data, and fails once the relay is away.
 */
MUST_CHECK struct error *uplink_make_room(struct uplink *uplink, uint64_t size, uint64_t extra);
/* The spool now ends here. */
void uplink_advance(struct uplink *uplink, uint64_t head);
/* If it is not, this asks for another try. */
bool uplink_is_connected(struct uplink *uplink);
/* Waits, for a bounded time, until the relay has everything or has taken some more. */
MUST_CHECK struct error *uplink_settle(struct uplink *uplink);
/* What a user should know now, or NULL. */
struct error *uplink_problem(struct uplink *uplink);
bool uplink_may_clear(struct uplink *uplink);
