/* For Sillage's preload that traces functions. It may change with any release. */
#pragma once

#include <sillage/event.h>

/* As sillage_site_emit_from(). Gives the filters' verdict, which the call's exit is to follow. */
SILLAGE_API uint64_t sillage_private_emit_entry(struct sillage_site *site,
                                                const union sillage_value *values,
                                                const void *caller);
/* For an event with no fields. */
SILLAGE_API void sillage_private_emit_exit(struct sillage_site *site, uint64_t verdict,
                                           const void *caller);
