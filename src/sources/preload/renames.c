/*
 * Passes a thread's new name on. libsillage does this itself for a program that links it, but when
 * another library brings it in, libc's functions come before its own.
 */
#include "probe/private.h"
#include "shared/variadic.h"
#include "sources/preload/next.h"

#include <sys/prctl.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
SILLAGE_API int pthread_setname_np(pthread_t thread, const char *name)
{
    const int status = NEXT(pthread_setname_np)(thread, name);

    if (!status)
        sillage_private_note_rename(thread, name);
    return status;
}

__attribute__((no_sanitize_address)) SILLAGE_API int prctl(int option, ...)
{
    long given[4];

    READ_ARGUMENTS(option, given, 4);

    const int result = NEXT(prctl)(option, given[0], given[1], given[2], given[3]);
    if (option == PR_SET_NAME && result == 0)
        sillage_private_note_rename(pthread_self(), "");
    return result;
}
