/*
 * A tracefs instance of ours, called sillage_TRACER_KEY. Its process holds a lock on its folder, so
 * an instance that can be locked was left behind. Its probes are sillage/INSTANCE_SUFFIX.
 */
#pragma once

#include "config/config.h"

#define PROBE_GROUP "sillage"

struct tracefs_instance {
    char name[32];
    int root;      /* of tracefs */
    int directory; /* or -1 */
    bool adopted;  /* it existed already */
};
#define INSTANCE_INIT               \
    {                               \
        .root = -1, .directory = -1 \
    }

/* A new instance has tracing off. `run_directory` is NULL for one that nobody will adopt. */
MUST_CHECK struct error *instance_open(struct tracefs_instance *instance, const char *run_directory,
                                       uint64_t key, uint64_t bytes_per_cpu);
/* An instance in name only, under which to try probes. It keeps sweeps away until it is closed. */
MUST_CHECK struct error *instance_open_trial(struct tracefs_instance *instance);
/* Needs every other file of the instance closed. */
void instance_remove(struct tracefs_instance *instance);
void instance_remove_probes(const struct tracefs_instance *instance);
void instance_close(struct tracefs_instance *instance);
