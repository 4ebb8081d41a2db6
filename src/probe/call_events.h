/* For Sillage's preload that traces functions. It may change with any release. */
#pragma once

#include "probe/process.h"
#include "probe/thread.h"

/* `process` and `this_thread`, so that the preload can write the plainest events by itself. */
SILLAGE_API extern struct process sillage_private_process;
SILLAGE_API extern __thread struct probe_thread sillage_private_thread
    __attribute__((tls_model("initial-exec")));

/* Memory that a thread leaves to a later one, since not every thread's end can be seen. */
struct heirlooms {
    void *running_calls, *spare_calls;
};

/* As a thread that has ended left them, and the caller's until it ends too. It may give NULL. */
SILLAGE_API struct heirlooms *sillage_private_heirlooms(void);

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
