/* The engine as `record` has it: private to one command's descendants, and gone when it ends. */
#include "shared/recording.h"
#include "session/discovery/filters.h"
#include "session/engine/engine.h"

#include <inttypes.h>
#include <sys/resource.h>

static uint64_t recording_of(const struct registry *registry)
{
    return LOAD(&registry->recording, SEQ_CST);
}

static struct error *advise_more_room(struct error *error, const struct channel_config *channel,
                                      uint64_t ring_size)
{
    /* It is the kernel's rings that fill, and they are locked memory. */
    if (channel->domain == DOMAIN_SAMPLES)
        return error_remedy(error, "Give --sample a lower rate, or raise `ulimit -l`.");
    return error_remedy(error, "Try --buffer-size=%" PRIu64 "k%s.", ring_size >> 10,
                        domain_is_in_programs(channel->domain) ? ", or leave out --discard" : "");
}

static struct error *advise_larger_blocks(struct error *error, const struct channel_config *channel,
                                          uint64_t size)
{
    return error_remedy(error, "Use --buffer-size=%" PRIu64 "k.",
                        size * channel->block_count >> 10);
}

const struct engine_policy recording_policy = {
    .registry_size = REGISTRY_RECORDER_SIZE,
    .audience_of = recording_of,
    .scope = SURVEY_DESCENDANTS,
    .advise_more_room = advise_more_room,
    .advise_larger_blocks = advise_larger_blocks,
    .how_to_get_calls =
        "Choose functions that the program calls. If it can't be patched, use --sample.",
    .how_to_load_function_tracing = "--functions can't reach a static or set-user-ID program. Link "
                                    "it dynamically, or use --sample.",
};

/* A `record` inside another gives its command the outer one's rules as well as its own. */
static struct error *inherit_recorders(struct engine *engine, struct registry *registry,
                                       uint32_t namespace)
{
    const uint64_t recording = recording_of_token(recording_token_inherited(true));
    const bool is_near =
        recording && recording_token_unpack(recording).ipc_namespace == (uint16_t) namespace;
    struct shmid_ds status;
    struct registry *outer = is_near ? registry_of_recorder(recording, &status) : NULL;

    /* One outside this container, or of another user, still has its place. */
    engine->policy.place = TRACER_FIRST_RECORDER;
    if (recording && (outer || !is_near || errno == EACCES))
        engine->policy.place += recording_token_unpack(recording).depth + 1;
    for (unsigned place = TRACER_FIRST_RECORDER;
         outer && status.shm_perm.cuid == geteuid() && place < engine->policy.place &&
         place < TRACER_COUNT;
         place++)
        registry->rules[place] = outer->rules[place];
    if (outer)
        shmdt(outer);
    if (engine->policy.place >= TRACER_COUNT)
        return error_new("`record` can be nested no more than %d deep",
                         TRACER_COUNT - TRACER_FIRST_RECORDER);
    return NULL;
}

static struct error *begin_recording(struct engine *engine, const struct known_registry *own,
                                     const struct home *home)
{
    struct recording_token token = {own->segment, (uint16_t)home->ipc_namespace, 0, 0,
                                    FILTER_UNREAD};
    uint32_t filters;

    TRY(inherit_recorders(engine, own->registry, home->ipc_namespace));
    token.depth = engine->policy.place - TRACER_FIRST_RECORDER;

    const enum filter_verdict verdict = filters_try_own(&filters);
    if (filters <= RECORDING_MOST_FILTERS) {
        token.filters = filters;
        token.verdict = verdict;
    }
    engine->token = recording_token_pack(&token);
    engine->policy.container_place = engine->policy.place;
    engine->scanner.survey.recording = engine->policy.audience = recording_of_token(engine->token);
    STORE(&own->registry->recording, engine->policy.audience, SEQ_CST);
    STORE(&own->registry->home, home->identity, SEQ_CST);
    return NULL;
}

struct error *engine_open_private(struct engine **opened)
{
    AUTO(engine_close) struct engine *engine = NULL;
    struct engine_policy policy = recording_policy;
    struct registry *registry = NULL;
    struct home home;
    int segment = -1;

    home_find_for_program(&home);
    policy.identity = random_number();
    policy.is_open_to_all = geteuid() == 0;
    TRY(engine_open(&policy, &home, &engine));
    /* A program of another recording may take it for a registry that is waiting to be claimed. */
    do {
        if (registry)
            shmdt(registry);
        registry = segment_create(IPC_PRIVATE, REGISTRY_RECORDER_SIZE, 0600, false, &segment);
    } while (registry && !__atomic_compare_exchange_n(&registry->recording, &(uint64_t){0}, 1,
                                                      false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    TRY(registries_open(engine, registry, segment));
    TRY(begin_recording(engine, engine->registries.items, &home));
    *opened = TAKE(engine);
    return NULL;
}

void engine_mark_process(const struct engine *engine)
{
    AUTO_FREE char *token = format_string("%" PRIx64, engine->token);
    struct rlimit limit;

    setenv(RECORDING_VARIABLE, token, 1);
    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        setrlimit(RLIMIT_LOCKS, &(struct rlimit){engine->token, limit.rlim_max});
}
