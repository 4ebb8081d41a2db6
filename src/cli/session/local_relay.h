#pragma once

#include "base/error.h"

#define LOCAL_RELAY_URL "net://127.0.0.1"

/* Starts a relay at that URL, unless something listens there already. */
MUST_CHECK struct error *ensure_local_relay(void);
