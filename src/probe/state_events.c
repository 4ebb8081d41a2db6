/* Keeps the events that are marked as state, and tells them again. */
#include "probe/state_hooks.h"

#include "base/glob.h"
#include "base/hash.h"
#include "probe/emit.h"
#include "probe/join.h"
#include "probe/state_store.h"
#include "shared/description.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#define GONE_SUFFIX "_gone"

/* Far longer than telling a full store takes. */
#define LOCK_PATIENCE_NS UINT64_C(2000000000)
#define HOLDER_WITHOUT_EPOCH UINT32_MAX

const uint32_t state_gate = UINT32_MAX;

static uint32_t holder; /* the epoch of the process that took the lock, or 0 */
static int trouble, reported_trouble;
static __thread bool is_inside __attribute__((tls_model("initial-exec")));
static __thread bool locked_for_fork __attribute__((tls_model("initial-exec")));

/* Said once, not for each event. A dormant program says it when it has woken. */
static void report_once(int cause, const char *name)
{
    STORE(&trouble, cause, RELAXED);
    if (process_is_ready() &&
        __atomic_exchange_n(&reported_trouble, cause, __ATOMIC_RELAXED) != cause)
        process_report(TROUBLE_STATE, 0, cause, name);
}

static bool try_lock(void)
{
    const uint32_t own = process_is_ready() ? process_epoch() : HOLDER_WITHOUT_EPOCH;
    uint32_t found = LOAD(&holder, RELAXED);

    if (found == own || found == HOLDER_WITHOUT_EPOCH || (found && own == HOLDER_WITHOUT_EPOCH) ||
        !CAS(&holder, &found, own, ACQUIRE, RELAXED))
        return false;
    /* A fork that ran no handlers has left a thread's change half made. */
    if (found) {
        state_store_clear();
        report_once(EBUSY, "");
    }
    return true;
}

/*
 * Fails in a signal handler that interrupted the holder, and if the holder seems frozen. It never
 * sleeps, which would spoil the restart of a call in a thread that an attach has borrowed.
 */
static bool lock(void)
{
    if (is_inside)
        return false;
    is_inside = true;
    for (uint64_t since = 0; !try_lock();) {
        const uint64_t now = clock_read(CLOCK_MONOTONIC_COARSE);

        since = since ?: now;
        if (now - since > LOCK_PATIENCE_NS)
            return is_inside = false;
        if (!process_is_dormant() && system_calls_begin()) {
            sched_yield();
            system_calls_end();
        }
    }
    return true;
}

static void unlock(void)
{
    STORE(&holder, 0, RELEASE);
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

    /* What can't be kept is still recorded now. It gets no bounds, which nobody would renew. */
    struct sillage_description plain = *event->description;
    struct sillage_site passing = SILLAGE_SITE_INIT(&plain);

    plain.size = sizeof plain;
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
        /* What is missing is missing from this channel too. */
        STORE(&reported_trouble, 0, RELAXED);
        if (LOAD(&trouble, RELAXED))
            report_once(LOAD(&trouble, RELAXED), "");
    }
}
