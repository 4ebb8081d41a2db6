/* How a program finds its hub, and the rules of the owners that don't know of that hub yet. */
#pragma once

#include "control/hub.h"

/* NULL if there is no shared memory to be had. Only one thread calls it, once. */
struct hub *rendezvous(int *segment);
