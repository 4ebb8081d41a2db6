/* For Sillage's preload that traces functions. It may change with any release. */
#pragma once

#include "probe/private.h"
#include "probe/thread.h"

/* `this_thread`, for its `vfork_depth`. */
SILLAGE_API extern __thread struct probe_thread sillage_private_thread
    __attribute__((tls_model("initial-exec")));

#if ARCH_HAS_SEQUENCES
/*
 * One sequence each, for a site that is on and whose only context is the thread's id, as under
 * `record`. They use no vector register. False, with nothing written, if the event needs any more.
 */
SILLAGE_API SILLAGE_DIRECT_ bool sillage_private_write_bare(const struct sillage_site *site);
SILLAGE_API SILLAGE_DIRECT_ bool sillage_private_write_address(const struct sillage_site *site,
                                                               const void *address);
/* The fields are numbers, as the record has them. They are read in whole words. */
SILLAGE_API SILLAGE_DIRECT_ bool sillage_private_write_packed(const struct sillage_site *site,
                                                              const void *fields);
#endif

/* As sillage_site_emit_from(). Gives the filters' verdict, which the call's exit is to follow. */
SILLAGE_API uint64_t sillage_private_emit_entry(struct sillage_site *site,
                                                const union sillage_value *values,
                                                const void *caller);
/* For an event with no fields. */
SILLAGE_API void sillage_private_emit_exit(struct sillage_site *site, uint64_t verdict,
                                           const void *caller);
SILLAGE_API void sillage_private_emit_result(struct sillage_site *site,
                                             const union sillage_value *values, uint64_t verdict,
                                             const void *caller);
