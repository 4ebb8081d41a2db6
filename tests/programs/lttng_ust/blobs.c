/* Needs the headers of LTTng-UST 2.16, or Sillage's. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "blobs.h"

int main(void)
{
    lttng_ust_tracepoint(blobs, both, "\1\2\377");
    return 0;
}
