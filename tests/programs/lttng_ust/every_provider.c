#define TRACEPOINT_DEFINE
#define TRACEPOINT_CREATE_PROBES
#include "every.h"
