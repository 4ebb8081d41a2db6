/* What libsillage exports for the agent that `record --pid` loads. It may change with any release.
 */
#pragma once

#include <sillage/event.h>
#include <stdbool.h>

/* Takes the recorder's verdict on so many seccomp filters. False if the process cannot be traced.
 */
SILLAGE_API bool sillage_private_join_late(uint32_t filters, uint32_t verdict);
/* Takes up the rules as they are now, and lets go of the buffers of recordings that have ended. */
SILLAGE_API void sillage_private_follow_rules(void);
