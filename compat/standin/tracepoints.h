/* The tracepoints of prebuilt programs and libraries. */
#pragma once

/* Sets the `state` of each linked one from the present rules. The caller holds linkage_lock(). */
void tracepoints_update_states(void);
