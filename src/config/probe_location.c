#include "config/probe_location.h"

#include "base/units.h"
#include "config/refusal.h"

#include <ctype.h>
#include <inttypes.h>

static bool parse_kernel(const char *text, struct probe_location *location)
{
    const char *plus = strchrnul(text, '+');

    if (isdigit((unsigned char)*text))
        return parse_count(text, &location->offset);
    location->symbol = copy_bytes(text, plus - text);
    return plus > text && (!*plus || parse_count(plus + 1, &location->offset));
}

/* Cuts from the end, because a path may hold colons. */
static char *cut_last_part(char *text)
{
    char *colon = strrchr(text, ':');

    if (!colon || !colon[1])
        return NULL;
    *colon = '\0';
    return copy_string(colon + 1);
}

static bool parse_userspace(const char *text, struct probe_location *location)
{
    bool sdt = strncmp(text, "sdt:", 4) == 0;

    if (sdt || (strncmp(text, "elf:", 4) == 0 && strchr(text + 4, ':')))
        text += 4;
    location->binary = copy_string(text);
    location->symbol = cut_last_part(location->binary);
    if (sdt)
        location->provider = cut_last_part(location->binary);
    return location->symbol && *location->binary && (!sdt || location->provider);
}

struct error *probe_location_parse(enum rule_kind kind, const char *text,
                                   struct probe_location *location)
{
    bool userspace = kind == RULE_USERSPACE_PROBE;

    if (userspace ? parse_userspace(text, location) : parse_kernel(text, location))
        return NULL;
    return error_remedy(
        REFUSE(REFUSED_INVALID, "--%s cannot be \"%s\"", rule_kind_names[kind], text), "Give %s.",
        userspace ? "PATH:SYMBOL or sdt:PATH:PROVIDER:NAME"
                  : "SYMBOL, SYMBOL+OFFSET or an address");
}

char *probe_location_format(const struct probe_location *location)
{
    if (location->provider)
        return format_string("sdt:%s:%s:%s", location->binary, location->provider,
                             location->symbol);
    if (location->binary)
        return format_string("elf:%s:%s", location->binary, location->symbol);
    if (!location->symbol)
        return format_string("0x%" PRIx64, location->offset);
    if (location->offset)
        return format_string("%s+0x%" PRIx64, location->symbol, location->offset);
    return copy_string(location->symbol);
}

void probe_location_clear(struct probe_location *location)
{
    free(location->binary);
    free(location->provider);
    free(location->symbol);
}
