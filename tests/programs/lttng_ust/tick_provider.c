#define TRACEPOINT_CREATE_PROBES
#include "tick.h"
