/* How prebuilt tracepoints say that they are running. */
#pragma once

#include "tracepoint/grace.h"

#include <sillage/event.h>

/* The calling thread's slot, under the name by which _LGPL_SOURCE binaries reach it. */
SILLAGE_API extern __thread struct grace_slot *lttng_ust_urcu_reader
    __attribute__((tls_model("initial-exec")));
