/* A plug-in for layers.c. */
#include "kept.h"

KEPT void extension_step(void)
{
    WORK();
}

KEPT void extend(void)
{
    extension_step();
    WORK();
}
