/*
 * For the programs that use libdw. Where a file has no debug file on this machine, libdw loads its
 * download client, with curl and TLS. That takes ten times as long as reading a small program, and
 * with DEBUGINFOD_URLS set it waits for a server. libdw has no switch for it, and loads nothing
 * else.
 */
#include <dlfcn.h>
#include <stddef.h>

__attribute__((visibility("default"))) void *dlopen(const char *file, int mode)
{
    (void)file, (void)mode;
    return NULL;
}
