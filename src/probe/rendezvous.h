/* How a program finds its registry, and the rules of tracers that don't know of it yet. */
#pragma once

#include "shared/registry.h"

/* NULL if there is no shared memory to be had. Only one thread calls it, once. */
struct registry *rendezvous(int *segment);
