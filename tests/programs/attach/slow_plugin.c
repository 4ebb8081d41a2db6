/* A library whose constructor, and so the loader, waits for a byte of input. */
#include <unistd.h>

__attribute__((constructor)) static void start(void)
{
    if (write(1, "inside\n", 7) < 0 || read(0, &(char){0}, 1) < 0)
        _exit(1);
}
