/* Finds out whether a thread that has long been counted as in a tracepoint must be waited for. */
#pragma once

#include "tracepoint/grace.h"

enum stuck_verdict {
    STUCK_KEEP_WAITING,
    STUCK_HAS_JUMPED_OUT, /* by longjmp() or an exception, so it will never count its way out */
    STUCK_GIVE_UP,
};

/* `looks` counts the calls for this wait, which come about a tenth of a second apart. */
enum stuck_verdict stuck_examine(const struct grace_slot *slot, unsigned looks);
