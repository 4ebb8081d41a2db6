/* The daemon's last work: it destroys every session, and leaves those that are stuck. */
#pragma once

#include "daemon/calls.h"

/* Also tells the error to the clients that asked the daemon to quit. */
MUST_CHECK struct error *service_shut_down(struct service *service);
