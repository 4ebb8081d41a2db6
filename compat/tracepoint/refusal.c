#include "probe/private.h"
#include "probe/process.h"

#include <errno.h>

void sillage_private_report_refusal(const char *name, int cause)
{
    const int saved = errno;

    if (process_is_ready())
        process_report(TROUBLE_DESCRIPTION, 0, cause, name);
    errno = saved;
}
