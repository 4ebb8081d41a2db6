/*
 * Where a user's daemon and programs meet. Both sides derive it in the same way and the probe
 * only ever reads there, so this uses no allocation.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

#define SYSTEM_RUN_DIRECTORY "/run/sillage"

struct home {
    char run_directory[PATH_MAX]; /* may not exist yet */
    uint64_t identity;            /* the same however the path is spelt */
};

/*
 * $LTTNG_HOME/.sillage if that variable is set; else /run/sillage for root; else $HOME/.sillage if
 * the user owns $HOME; else /tmp/sillage-UID.
 */
void home_find(struct home *home);
