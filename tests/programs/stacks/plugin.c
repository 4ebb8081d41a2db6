/* Built with each NAME and SIZE, it has the same layout, and another size of frame. */
#include "path.h"

FRAME void NAME(const struct path *caller)
{
    ENTER(caller);
    char room[SIZE];

    memset(room, 0xff, sizeof room);
    tell_path("plugin", &here);
    __asm__ volatile("" : : "r"(room) : "memory");
}

void (*const run)(const struct path *) = NAME;
