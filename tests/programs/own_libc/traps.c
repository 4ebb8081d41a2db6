/* Defines each function of FUNCTIONS, and ends the process if one is called. */
#include <err.h>

static void trap(const char *name)
{
    warnx("the program's own %s was called", name);
    __builtin_trap();
}

#define OWN(name)                         \
    void own_##name(void) __asm__(#name); \
    void own_##name(void)                 \
    {                                     \
        trap(#name);                      \
    }

FUNCTIONS
