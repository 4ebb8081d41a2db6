/* An event on its way from its site to the channels that want it. */
#pragma once

#include "probe/plan.h"

/* Fields that follow the description's own, in an event of a scope. */
struct scope_note {
    enum note_kind kind;
    uint64_t values[2];
};

struct emitted_event {
    const struct sillage_description *description;
    const union sillage_value *values;
    const void *caller;
    struct scope_note note;
    uintptr_t scope; /* the address of its scope's variable, or 0 */
    /* The marks of the channels whose filters took it or, if it is an end, took its beginning. */
    uint64_t verdict;
    bool has_verdict;
    bool was_rejected, was_taken;       /* by any channel */
    const struct unwind_cursor *origin; /* of a frame at or below the caller's, or NULL */
    bool is_state;
    uint64_t only_channel; /* the serial of the one to which it is told again, or 0 */
};
