#include "session/engine/trace_clock.h"

#include "base/prefix.h"
#include "shared/plug_in_names.h"
#include "shared/ring/clock.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <sys/param.h>

#define HEX_4 "[[:xdigit:]][[:xdigit:]][[:xdigit:]][[:xdigit:]]"
#define UUID_PATTERN HEX_4 HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 HEX_4 HEX_4

/* A plug-in belongs to the process, and is never unloaded. */
static struct hosted_clock hosted;

static void set_variable(const char *name, const char *value)
{
    if (value)
        setenv(name, value, true);
    else
        unsetenv(name);
}

/* The module brings libsillage, which must neither trace the tracer nor load the plug-in itself. */
static const char *host_clock(const char *module_path, const char *path)
{
    AUTO_FREE char *off = copy_string(getenv("SILLAGE_OFF"));

    set_variable("SILLAGE_OFF", "1");
    set_variable(CLOCK_PLUG_IN_VARIABLE, NULL);

    void *const module = dlopen(module_path, RTLD_NOW | RTLD_GLOBAL);
    __typeof__(sillage_host_clock) *host = module ? dlsym(module, "sillage_host_clock") : NULL;
    const char *failure = host ? host(path, &hosted) : dlerror();

    set_variable(CLOCK_PLUG_IN_VARIABLE, path);
    set_variable("SILLAGE_OFF", off);
    return failure;
}

/* Viewers would refuse the whole trace over any of these. */
static const char *find_fault(void)
{
    if (!hosted.frequency || hosted.frequency > INT64_MAX)
        return "its frequency is 0, or too high";
    if (!hosted.name || !*hosted.name)
        return "its clock has no name";
    if (*hosted.uuid && fnmatch(UUID_PATTERN, hosted.uuid, 0) != 0)
        return "its UUID is malformed";
    return NULL;
}

struct error *clock_plug_in_load(void)
{
    AUTO_FREE char *path = copy_string(secure_getenv(CLOCK_PLUG_IN_VARIABLE));
    AUTO_FREE char *module_path = NULL;

    if (!path || !*path || hosted.read)
        return NULL;
    TRY(prefix_path(PRIVATE_DIRECTORY "/" CLOCK_HOST_MODULE, &module_path));

    const char *failure = host_clock(module_path, path) ?: find_fault();
    if (!failure)
        return NULL;
    hosted.read = NULL;
    return error_remedy(error_new("Cannot use the clock plug-in %s: %s", path, failure),
                        "Correct " CLOCK_PLUG_IN_VARIABLE ", or unset it.");
}

void clock_plug_in_anchor_path(void)
{
    const char *path = secure_getenv(CLOCK_PLUG_IN_VARIABLE) ?: "";
    AUTO_FREE char *absolute = strchr(path, '/') ? realpath(path, NULL) : NULL;

    if (absolute)
        set_variable(CLOCK_PLUG_IN_VARIABLE, absolute);
}

bool clock_plug_in_is_loaded(void)
{
    return hosted.read;
}

/* The metadata refers to a clock by its name, which must therefore be an identifier. */
static char *hosted_name(void)
{
    char *name = format_string("%s%.200s", isdigit(*hosted.name) ? "_" : "", hosted.name);

    for (char *at = name; *at; at++)
        *at = isascii(*at) && isalnum(*at) ? *at : '_';
    return name;
}

static bool records_only_sources(const struct session_config *config)
{
    VECTOR_FOR_EACH(channel, &config->channels) {
        if (domain_is_in_programs(channel->domain))
            return false;
    }
    return config->channels.count;
}

void session_choose_clock(struct session *session)
{
    struct ctf_clock *clock = &session->state.clock;

    free(clock->name);
    free(clock->description);
    free(clock->uuid);
    *clock = (struct ctf_clock){0};
    session->state.start_time = 0;
    if (hosted.read && !session->kind.is_hidden && !records_only_sources(session->config))
        *clock = (struct ctf_clock){hosted.frequency, hosted_name(),
                                    format_string("%.1000s", hosted.description ?: ""),
                                    copy_string(hosted.uuid)};
}

struct error *session_check_clock(const struct session *session,
                                  const struct channel_config *channel)
{
    if (!session_has_plug_in_clock(session) || domain_is_in_programs(channel->domain))
        return NULL;
    return error_remedy(
        error_new("The events of channel %s come from the kernel, so the clock plug-in %s cannot "
                  "stamp them",
                  channel->name, session->state.clock.name),
        "Record them apart from those of programs, or unset " CLOCK_PLUG_IN_VARIABLE ".");
}

/* A daemon may adopt a session whose plug-in it has not been given. */
static bool can_read(const struct ctf_clock *clock)
{
    AUTO_FREE char *name = hosted.read ? hosted_name() : NULL;

    return name && hosted.frequency == clock->frequency && strcmp(name, clock->name ?: "") == 0;
}

uint64_t session_now(const struct session *session)
{
    if (!session_has_plug_in_clock(session))
        return monotonic_now();

    const uint64_t reading = can_read(&session->state.clock) ? hosted.read() : 0;
    return MAX(reading, session->state.start_time);
}

uint64_t session_ticks(const struct session *session, uint64_t microseconds)
{
    const long double ticks =
        (long double)microseconds * (session->state.clock.frequency ?: 1000000000) / 1000000;

    return ticks < 0x1p63L ? (uint64_t)ticks : INT64_MAX;
}

int64_t session_measure_clock_offset(const struct session *session)
{
    uint64_t shortest = UINT64_MAX, offset = 0;

    if (session_has_plug_in_clock(session)) {
        const long double now_ns = session_now(session) * 1e9L / session->state.clock.frequency;

        return (int64_t)MAX(clock_read(CLOCK_REALTIME) - now_ns, -0x1p62L);
    }
    for (int attempt = 0; attempt < 8; attempt++) {
        const uint64_t before = monotonic_now(), real = clock_read(CLOCK_REALTIME);
        const uint64_t took = monotonic_now() - before;

        if (took < shortest) {
            shortest = took;
            offset = real - (before + took / 2);
        }
    }
    return (int64_t)offset;
}
