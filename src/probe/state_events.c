#include "probe/state_events.h"

#include "base/glob.h"
#include "base/hash.h"
#include "probe/emit.h"
#include "probe/join.h"
#include "probe/state_store.h"
#include "shared/description.h"

#include <errno.h>
#include <stdlib.h>

#define GONE_SUFFIX "_gone"

enum {
    /* Two seconds, which is far longer than telling a full store takes. */
    MOST_PAUSES = 4000,
    SPINS_FOR_A_PAUSE = 1000,
};

const uint32_t state_gate = UINT32_MAX;

static bool is_locked;
static __thread bool is_inside __attribute__((tls_model("initial-exec")));
static __thread bool locked_for_fork __attribute__((tls_model("initial-exec")));

/* Fails in a signal handler that interrupted the holder, and if the holder seems frozen. */
static bool lock(void)
{
    if (is_inside)
        return false;
    is_inside = true;
    for (unsigned spins = 0; spins < MOST_PAUSES * SPINS_FOR_A_PAUSE; spins++) {
        if (!LOAD(&is_locked, RELAXED) && !__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE))
            return true;
        if ((spins + 1) % SPINS_FOR_A_PAUSE == 0 && !process_is_dormant() && system_calls_begin()) {
            thread_pause();
            system_calls_end();
        }
    }
    is_inside = false;
    return false;
}

static void unlock(void)
{
    STORE(&is_locked, false, RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    is_inside = false;
}

void state_before_fork(void)
{
    const int saved = errno;

    locked_for_fork = state_store_is_open() && lock();
    errno = saved;
}

void state_after_fork(void)
{
    if (locked_for_fork)
        unlock();
    locked_for_fork = false;
}

/* A program that starts with state that can't be kept would say so for each piece. */
static void report_once(int cause, const char *name)
{
    static int reported;

    if (process_is_ready() && __atomic_exchange_n(&reported, cause, __ATOMIC_RELAXED) != cause)
        process_report(TROUBLE_STATE, 0, cause, name);
}

static bool is_marked(const struct sillage_description *description)
{
    return model_uri_is(description->model_uri, SILLAGE_URI_STATE) ||
           model_uri_is(description->model_uri, SILLAGE_URI_STATE_GONE);
}

static bool is_named_by_user(const struct sillage_description *description)
{
    const char *patterns = secure_getenv("SILLAGE_STATE");
    char pattern[SILLAGE_MAX_NAME + 1];

    if (!patterns || span_role_of(description->model_uri).kind != SPAN_NONE ||
        strncmp(description->name, "lttng_ust_", strlen("lttng_ust_")) == 0)
        return false;
    for (size_t length; *(patterns += strspn(patterns, ", ")); patterns += length) {
        length = strcspn(patterns, ", ");
        if (length >= sizeof pattern)
            continue;
        *(char *)mempcpy(pattern, patterns, length) = '\0';
        if (glob_matches(pattern, description->name, strlen(description->name)))
            return true;
    }
    return false;
}

bool state_claims(const struct sillage_site *site)
{
    const struct sillage_description *description = site->description;

    if (!description || !description->name ||
        !(is_marked(description) || is_named_by_user(description)) || state_store_owns(site) ||
        !description_is_valid(description))
        return false;
    if (!state_store_is_open() && system_calls_begin()) {
        state_store_open();
        system_calls_end();
    }
    if (!state_store_is_open())
        report_once(ENOMEM, description->name);
    else if (process_is_ready())
        STORE(&process.registry->has_state, 1, RELAXED);
    return state_store_is_open();
}

/* Nobody has said which field of an unmarked event is its identity, so all of them are. */
static uint64_t key_of(const struct emitted_event *event, bool is_gone)
{
    const struct sillage_description *description = event->description;
    const size_t length = strlen(description->name);
    const size_t suffix = is_gone && length > strlen(GONE_SUFFIX) ? strlen(GONE_SUFFIX) : 0;
    const unsigned fields = description->field_count;

    return hash_pair(hash_bytes(description->name, length - suffix),
                     state_hash_values(description->fields,
                                       is_marked(description) ? fields > 0 : fields,
                                       event->values));
}

static void emit_state(struct sillage_site *site, const union sillage_value *values,
                       const void *caller, uint64_t only_channel)
{
    if (sillage_site_enabled(site))
        emit_event(site, &(struct emitted_event){site->description, values, caller,
                                                 .is_state = true, .only_channel = only_channel});
}

/* It is kept first, so a session that begins meanwhile gets it twice rather than never. */
void state_record(const struct emitted_event *event)
{
    const bool is_gone = model_uri_is(event->description->model_uri, SILLAGE_URI_STATE_GONE);
    const uint64_t key = key_of(event, is_gone);
    struct sillage_site *site = NULL;

    if (lock()) {
        site = state_store_site(event->description);
        if (is_gone)
            state_store_drop(key);
        else if (!site || !state_store_put(key, site, event->values, event->caller))
            report_once(ENOSPC, event->description->name);
        unlock();
    } else {
        report_once(EBUSY, event->description->name);
    }
    if (site) {
        emit_state(site, event->values, event->caller, 0);
        return;
    }

    /* What can't be kept is still recorded now. */
    struct sillage_site passing = SILLAGE_SITE_INIT(event->description);
    site_register_plainly(&passing);
    emit_state(&passing, event->values, event->caller, 0);
}

/* Gives its serial, or 0. The caller must then tell it. */
static uint64_t take_untold_channel(void)
{
    struct presence *const presence = thread_presence();
    const uint32_t depth = thread_enter(presence);
    const struct binding *binding = LOAD(&process.binding, SEQ_CST);
    uint64_t serial = 0;

    for (uint32_t index = 0; index < binding->channel_count && !serial; index++) {
        struct bound_channel *channel = &binding->channels[index];
        const uint64_t round = channel->published->state_round;

        if (channel->attachment && LOAD(&channel->state_told, RELAXED) != round &&
            __atomic_exchange_n(&channel->state_told, round, __ATOMIC_RELAXED) != round)
            serial = channel->published->serial;
    }
    thread_leave(presence, depth);
    return serial;
}

static void tell(uint64_t channel)
{
    for (const struct state_entry *entry = NULL; (entry = state_store_next(entry));) {
        union sillage_value values[2 * entry->site->description->field_count + 1];

        state_entry_values(entry, values);
        emit_state(entry->site, values, entry->caller, channel);
    }
}

void state_tell_new_channels(void)
{
    for (uint64_t channel;
         state_store_is_open() && !is_inside && (channel = take_untold_channel());) {
        if (!lock()) {
            report_once(EBUSY, "");
            return;
        }
        tell(channel);
        unlock();
    }
}
