#include "cli/session/lttng_name.h"

#include "cli/general_options.h"
#include "config/refusal.h"

#define REMEDY "The same command works under the name `sillage`."

struct error *lttng_check_rotation(const struct session_config *config)
{
    if (!general.as_lttng || config->mode != SESSION_LIVE)
        return NULL;
    return error_remedy(
        REFUSE(REFUSED_CANNOT_ROTATE, "`lttng` does not rotate the live session %s", config->name),
        REMEDY);
}

struct error *lttng_check_regeneration(const struct session_config *config)
{
    bool is_per_process = false;

    VECTOR_FOR_EACH(channel, &config->channels)
        is_per_process |= channel->per_process;
    if (!general.as_lttng || (config->mode != SESSION_LIVE && !is_per_process))
        return NULL;
    return error_remedy(
        REFUSE(REFUSED_INVALID, "`lttng` does not regenerate the metadata of session %s, which %s",
               config->name, is_per_process ? "has per-process buffers" : "is live"),
        REMEDY);
}

struct error *lttng_check_session(const char *name,
                                  struct error *(*check)(const struct session_config *))
{
    AUTO_REPLY struct reply reply = {0};

    if (!general.as_lttng)
        return NULL;
    TRY(ask_about(REQUEST_GET, name, &reply));
    return check(reply.session.config);
}
