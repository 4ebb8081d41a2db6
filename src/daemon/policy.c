#include "daemon/policy.h"

#include "base/hash.h"
#include "session/engine/adoption.h"

#include <inttypes.h>

static uint64_t home_of(const struct registry *registry)
{
    return LOAD(&registry->home, SEQ_CST);
}

static struct error *advise_more_room(struct error *error, const struct channel_config *channel,
                                      uint64_t ring_size)
{
    return error_remedy(error,
                        "Try a channel with --subbuf-size=%" PRIu64 "k --num-subbuf=%" PRIu64 "%s.",
                        (ring_size >> 10) / channel->block_count, channel->block_count,
                        channel->domain == DOMAIN_USER ? ", or with --blocking-timeout=inf" : "");
}

static struct error *advise_larger_blocks(struct error *error, const struct channel_config *channel,
                                          uint64_t size)
{
    (void)channel;
    return error_remedy(error, "Use a channel with --subbuf-size=%" PRIu64 "k.", size >> 10);
}

/*
 * Programs whose $LTTNG_UST_APP_PATH is that folder take it for their home, so the daemon takes its
 * identity, and leaves a link there to its own files. Root's usual daemon reaches all programs.
 */
static struct error *meet_programs_in(const char *folder, struct home *home)
{
    if (!folder || home_is_system(home) || home_identity_in(folder) == home->identity)
        return NULL;

    AUTO_FREE char *link = format_string("%s/.sillage", folder);
    AUTO_FREE char *shared = copy_bytes(home->run_directory, home->shared_length);
    AUTO_FREE char *target = realpath(shared, NULL);

    if (readlink(link, &(char){0}, 1) > 0)
        unlink(link);
    if (!target || symlink(target, link) != 0)
        return error_remedy(error_system(errno, "Cannot make %s", link),
                            "Set LTTNG_UST_CTL_PATH to a folder that you can write, and that no "
                            "other daemon uses.");
    home->identity = home_identity_in(folder);
    return NULL;
}

struct error *open_daemon_engine(struct home *home, const struct remote_kind *relay,
                                 struct engine **opened)
{
    const char *meeting_place = getenv("LTTNG_UST_CTL_PATH");

    TRY(meet_programs_in(meeting_place && *meeting_place ? meeting_place : NULL, home));

    AUTO(engine_close) struct engine *engine = NULL;
    const bool is_system = home_is_system(home);
    const struct engine_policy policy = {
        .state_directory = home->run_directory,
        .hint_directory = home->run_directory,
        .relay = relay,
        .identity = hash_pair(home->identity, geteuid()),
        .place = is_system ? TRACER_SYSTEM_DAEMON : TRACER_USER_DAEMON,
        .container_place = is_system ? TRACER_OUTER_SYSTEM_DAEMON : TRACER_OUTER_USER_DAEMON,
        .audience = is_system ? 0 : home->identity,
        .audience_of = home_of,
        .scope = survey_scope_of_daemon(home),
        .is_open_to_all = is_system,
        .finds_own_segments = true,
        .has_unknown_programs = true,
        .segments_persist = true,
        .has_workers = true,
        .shares_folders = true,
        .advise_more_room = advise_more_room,
        .advise_larger_blocks = advise_larger_blocks,
        .how_to_get_calls = "Compile the program with -finstrument-functions.",
        .how_to_load_function_tracing = "Compile the program with -finstrument-functions, and run "
                                        "it with LD_PRELOAD=liblttng-ust-cyg-profile.so.",
    };
    struct stat status;
    int segment = -1;

    TRY(engine_open(&policy, home, &engine));

    struct registry *registry = registry_join(home->identity, 0, &segment);
    TRY(registries_open(engine, registry, segment));
    /* Every user's programs read the hint there. */
    if (is_system && stat(home->run_directory, &status) == 0)
        chmod(home->run_directory, status.st_mode | 0111);
    TRY(engine_adopt_sessions(engine));
    *opened = TAKE(engine);
    return NULL;
}
