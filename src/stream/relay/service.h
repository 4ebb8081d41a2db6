/* The life of a relay's process: it opens its folder and ports, may detach, and then serves. */
#pragma once

#include "stream/relay/receiver.h"

struct relay_options {
    const char *output, *quota, *control_url, *live_url;
    const char *data_url, *tls_folder, *pid_file; /* each may be NULL */
    const char *port_folder; /* if set, a port may be 0, and those that are chosen are noted here */
    pid_t ready_process;     /* gets SIGUSR1 once the relay listens, unless it is 0 */
    uint64_t most_descriptors;
    bool detaches, closes_streams, keeps_directory;
    struct relay_state relay; /* but for its root and quotas */
};

/* Returns on SIGINT or SIGTERM. */
MUST_CHECK struct error *relay_serve(struct relay_options *options);
