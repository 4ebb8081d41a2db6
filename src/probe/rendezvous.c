#include "probe/rendezvous.h"

#include "probe/clearance.h"
#include "probe/process.h"
#include "probe/thread.h"
#include "shared/home.h"
#include "shared/recording.h"
#include "shared/rules.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Not on the stack, as a tracepoint may get here on a small one. */
static struct home home;

/* A word that is already there came from its tracer, or from a place that it follows up. */
static void learn_rules(struct registry *registry, unsigned tracer, uint64_t word)
{
    if (word && !LOAD(&registry->rules[tracer], SEQ_CST))
        CAS(&registry->rules[tracer], &(uint64_t){0}, word, SEQ_CST, RELAXED);
}

static bool are_unhinted_rules(const struct shmid_ds *status)
{
    return status->shm_segsz % RULES_SIZE_STEP == UNHINTED_RULES_SIZE_MARK &&
           (!status->shm_perm.cuid || status->shm_perm.cuid == geteuid()) &&
           !(status->shm_perm.mode & 022);
}

/* Gives a bit for each tracer whose rules are in this IPC namespace. Tells the registry, if any. */
static unsigned look_for_rules(struct registry *registry, uint64_t recording)
{
    unsigned tracers = 0;

    for (struct segment_scan scan = {0}; segment_scan_next(&scan);) {
        const struct rules *rules = are_unhinted_rules(&scan.status)
                                        ? segment_attach(scan.id, SHM_RDONLY, &scan.status)
                                        : NULL;

        if (!rules)
            continue;
        if (are_unhinted_rules(&scan.status) && LOAD(&rules->is_current, SEQ_CST) &&
            rules->version == CONTROL_VERSION && rules->place < TRACER_COUNT &&
            (!rules->audience || rules->audience == home.identity ||
             rules->audience == recording)) {
            tracers |= 1U << rules->place;
            if (registry)
                learn_rules(registry, rules->place, rules_word(scan.id, rules->serial));
        }
        segment_detach(rules);
    }
    return tracers;
}

/* A recorder looks among its descendants by itself, as a container may share no file with it. */
static void await_recorder(uint64_t recording)
{
    const unsigned place = TRACER_FIRST_RECORDER + recording_token_unpack(recording).depth;

    for (struct recorder_wait wait = {0};
         !(look_for_rules(NULL, recording) >> place & 1) && recorder_wait_goes_on(&wait);)
        thread_pause();
}

/* The recorder's own registry, if the program may use that. Clears `*recording` if it is no use. */
static struct registry *meet_recorder(uint64_t *recording)
{
    const struct recording_token token = recording_token_unpack(*recording);
    const bool is_privileged = getauxval(AT_SECURE);
    struct shmid_ds status;

    if (home.ipc_namespace && (uint16_t)home.ipc_namespace != token.ipc_namespace) {
        if (is_privileged)
            *recording = 0;
        else
            await_recorder(*recording);
        return NULL;
    }

    struct registry *registry = registry_of_recorder(*recording, &status);
    if (registry && status.shm_perm.cuid == geteuid() && !is_privileged)
        return registry;
    if (registry) {
        process_report_to(registry, TROUBLE_OTHER_USER, 0, 0, "");
        segment_detach(registry);
    }
    /* Root's recorder has rules that other users can read, and takes the buffers that they make. */
    if (registry || is_privileged || (errno != EACCES && home.ipc_namespace))
        *recording = 0;
    return NULL;
}

static bool is_from_outside(const struct hint *hint)
{
    return hint->ipc_namespace && home.ipc_namespace && hint->ipc_namespace != home.ipc_namespace;
}

/* False if that daemon is not outside the program's container. An idle one only takes note. */
static bool meet_outer_daemon(const struct hint *hint, const char *run_directory, unsigned tracer)
{
    if (!is_from_outside(hint))
        return false;
    if (!(look_for_rules(NULL, 0) >> tracer & 1))
        await_daemon(run_directory, ARRIVALS_NAME, true);
    return true;
}

static void follow_hint(struct registry *registry, unsigned tracer, const char *run_directory)
{
    if (LOAD(&registry->rules[tracer], SEQ_CST))
        return;

    const struct hint hint = hint_read(run_directory);
    if (!is_from_outside(&hint))
        learn_rules(registry, tracer, hint.rules);
}

struct registry *rendezvous(int *segment)
{
    uint64_t recording = recording_of_token(recording_token_inherited(true));

    home_find_for_program(&home);

    const bool may_be_contained = home.ipc_namespace != FIRST_IPC_NAMESPACE;
    const struct hint own = hint_read(home.run_directory);
    struct registry *registry = recording ? meet_recorder(&recording) : NULL;
    bool must_look = recording && !registry;

    /* Waiting comes first, so a tracer that finds a registry on arriving knows that it is late. */
    if (!home_is_system(&home))
        must_look |= meet_outer_daemon(&own, home.run_directory, TRACER_OUTER_USER_DAEMON);
    if (may_be_contained) {
        const struct hint system = home_is_system(&home) ? own : hint_read(SYSTEM_RUN_DIRECTORY);

        must_look |= meet_outer_daemon(&system, SYSTEM_RUN_DIRECTORY, TRACER_OUTER_SYSTEM_DAEMON);
    }

    *segment = registry                             ? recording_token_unpack(recording).registry
               : recording || is_from_outside(&own) ? -1
                                                    : own.registry;
    registry = registry ?: registry_join(home.identity, recording, segment);
    if (!registry)
        return NULL;
    if (registry->home == home.identity && !home_is_system(&home))
        follow_hint(registry, TRACER_USER_DAEMON, home.run_directory);
    follow_hint(registry, TRACER_SYSTEM_DAEMON, SYSTEM_RUN_DIRECTORY);
    /* A tracer that comes after this look finds the registry by itself. */
    if (must_look || (may_be_contained && !LOAD(&registry->has_looked, ACQUIRE))) {
        look_for_rules(registry, recording);
        STORE(&registry->has_looked, true, RELEASE);
    }
    return registry;
}
