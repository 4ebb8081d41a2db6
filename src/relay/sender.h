/* The kind of store that streams to a relay. Linking it brings in OpenSSL. */
#pragma once

#include "store/store.h"

/* Takes up where an earlier store with the same spool left off, however that one ended. */
MUST_CHECK struct error *relay_store_open(const struct remote_target *target, struct store **store);

/* Delivers, in the background, every spool in the folder that no store has open. */
void relay_deliver_leftovers(const char *folder);
