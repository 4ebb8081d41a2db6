/* Traces before its provider's constructor and after its destructor. */
#define TRACEPOINT_DEFINE
#include "tick.h"

static __attribute__((constructor(200))) void first(void)
{
    tracepoint(tick, step, "constructor", 1);
}

static __attribute__((destructor(200))) void last(void)
{
    tracepoint(tick, step, "destructor", 2);
}

int main(void)
{
    return 0;
}
