#define TRACEPOINT_DEFINE
#include "tick.h"
