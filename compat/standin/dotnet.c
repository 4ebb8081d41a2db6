/*
 * The runtime loads its provider before it loads this library, and ignores a failure. Some builds,
 * conda-forge's among them, have had the provider's dependency on liblttng-ust.so.0 removed, so
 * that attempt fails for want of our symbols. Now that they are there, a second one succeeds.
 */
#include "standin/dotnet.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dotnet_load_provider(const void *address)
{
    const char *wanted = secure_getenv("DOTNET_LTTng") ?: secure_getenv("COMPlus_LTTng");
    const int saved_errno = errno;
    char path[PATH_MAX];
    Dl_info library;

    if (!wanted || strcmp(wanted, "1") != 0 || !dladdr(address, &library))
        return;

    const char *name = strrchr(library.dli_fname, '/');

    if (name && strcmp(name, "/libcoreclr.so") == 0 &&
        snprintf(path, sizeof path, "%.*s/libcoreclrtraceptprovider.so",
                 (int)(name - library.dli_fname), library.dli_fname) < (int)sizeof path &&
        !dlopen(path, RTLD_NOW))
        dlerror();
    errno = saved_errno;
}
