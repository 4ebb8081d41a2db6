/* The library's half of sillage_log(). It has no site of its own to register. */
#define SILLAGE_DISABLE
#include "probe/api/message.h"

#include <sillage.h>

void sillage_site_printf(struct sillage_site *site, const char *format, ...)
{
    struct message message;
    va_list arguments;

    va_start(arguments, format);
    message_format(&message, format, arguments);
    va_end(arguments);
    sillage_site_emit_from(site, &(union sillage_value){.string = message.text},
                           __builtin_return_address(0));
    message_release(&message);
}
