/* The events of tracef() and tracelog(), for programs that were compiled with either's headers. */
#include "probe/api/message.h"

#include <lttng/sillage/abi.h>
#include <lttng/sillage/levels.h>

/* tracef() has the last field alone. */
static const struct sillage_field fields[] = {
    {.name = "line", .type = SILLAGE_TYPE_SIGNED, .size = sizeof(int)},
    {.name = "file", .type = SILLAGE_TYPE_STRING},
    {.name = "func", .type = SILLAGE_TYPE_STRING},
    {.name = "msg",
     .type = SILLAGE_TYPE_SIGNED,
     .size = 1,
     .shape = SILLAGE_SHAPE_SEQUENCE,
     .length_size = sizeof(unsigned),
     .flags = SILLAGE_FIELD_TEXT},
};
enum {
    PLACE_FIELDS = 3
};

#define DESCRIBE(level)                                                      \
    [level] = {sizeof(struct sillage_description), level,  PLACE_FIELDS + 1, \
               "lttng_ust_tracelog:" #level,       fields, NULL},
static const struct sillage_description descriptions[] = {
    [SILLAGE_TP_TRACEF] = {sizeof(struct sillage_description), SILLAGE_DEBUG, 1,
                           "lttng_ust_tracef:event", fields + PLACE_FIELDS, NULL},
    SILLAGE_TP_LEVELS_(DESCRIBE)};

#define SITE(level) [level] = SILLAGE_SITE_INIT(&descriptions[level]),
struct sillage_site sillage_tp_messages[] = {SITE(SILLAGE_TP_TRACEF) SILLAGE_TP_LEVELS_(SITE)};

void sillage_tp_register_messages(size_t first, size_t count)
{
    struct sillage_site *sites[SILLAGE_TP_TRACEF + 1] = {0};

    for (size_t i = 0; i < count; i++)
        sites[i] = &sillage_tp_messages[first + i];
    sillage_register(sites, count);
}

void sillage_tp_vprintf(struct sillage_site *site, const void *caller, const char *file, int line,
                        const char *function, const char *format, va_list arguments)
{
    struct message message;

    message_format(&message, format, arguments);

    const union sillage_value values[] = {
        {.i = line},           {.string = file},           {.string = function},
        {.u = message.length}, {.elements = message.text},
    };

    sillage_site_emit_from(site, file ? values : values + PLACE_FIELDS,
                           caller ?: __builtin_return_address(0));
    message_release(&message);
}

void sillage_tp_printf(struct sillage_site *site, const char *file, int line, const char *function,
                       const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    sillage_tp_vprintf(site, __builtin_return_address(0), file, line, function, format, arguments);
    va_end(arguments);
}
