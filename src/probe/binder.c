#include "probe/binder.h"

#include "probe/clearance.h"
#include "probe/state_hooks.h"
#include "probe/statedump.h"
#include "probe/thread.h"

#include <errno.h>
#include <unistd.h>

enum {
    LEAST_PLAN_ROOM = 64 << 10,
    MOST_PLAN_ROOM = 64 << 20,
};

static uint32_t generations;
static uint32_t plan_room = LEAST_PLAN_ROOM;
static struct binding *retired;
static bool state_dump_due;

static bool has_current_rules(const struct binding *binding)
{
    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++) {
        if (binding->sources[tracer].word != LOAD(&process.registry->rules[tracer], SEQ_CST))
            return false;
    }
    return true;
}

static bool is_current(const struct binding *binding)
{
    return has_current_rules(binding) && binding->epoch == process_epoch();
}

/* Root has no number in some user namespaces. The user's own daemon always has theirs. */
static bool may_make_rules(uid_t creator, unsigned tracer)
{
    return !creator || creator == geteuid() ||
           (creator == UNMAPPED_USER && tracer != TRACER_USER_DAEMON);
}

/* Gives 0, or why the rules could not be read: EXDEV if the word leads to none. */
static int attach_rules(struct rules_source *source, unsigned tracer)
{
    const uint64_t word = source->word;
    struct shmid_ds status;
    const int id = rules_word_segment(word);
    const struct rules *rules = id < 0 ? NULL : segment_attach(id, SHM_RDONLY, &status);

    if (!rules)
        return id < 0 ? 0 : errno == EINVAL || errno == EIDRM ? EXDEV : errno;

    const bool genuine = status.shm_segsz >= sizeof *rules && !(status.shm_perm.mode & 022) &&
                         may_make_rules(status.shm_perm.cuid, tracer) &&
                         rules->magic == RULES_MAGIC && rules->serial == word >> 32;
    if (genuine && rules->version == CONTROL_VERSION) {
        *source = (struct rules_source){word, rules, rules->size, status.shm_perm.cuid};
        return 0;
    }
    segment_detach(rules);
    return genuine ? EPROTO : EXDEV;
}

static bool tracks_this_process(const struct rules *rules, const struct rules_channel *channel)
{
    for (unsigned kind = 0; kind < TRACK_COUNT; kind++) {
        const struct rules_tracker *tracker = &channel->trackers[kind];
        const uint32_t *ids = rules_at(rules, tracker->ids.offset);
        uint32_t index = 0;

        if (!tracker->restricted)
            continue;

        const uint32_t own = kind == TRACK_PID   ? (uint32_t)getpid()
                             : kind == TRACK_UID ? getuid()
                                                 : getgid();
        while (index < tracker->ids.count && ids[index] != own)
            index++;
        if (index == tracker->ids.count)
            return false;
    }
    return true;
}

static const struct bound_channel *find_channel(const struct binding *binding, uint64_t serial)
{
    for (uint32_t index = 0; index < binding->channel_count; index++) {
        if (binding->channels[index].published->serial == serial)
            return &binding->channels[index];
    }
    return NULL;
}

/* A trigger's channel has the context pid_ns wherever it matters. */
static uint32_t foreign_pid_namespace(const struct bound_channel *bound,
                                      const struct context_spec *contexts)
{
    bool has_ids = false;

    for (uint32_t index = 0; index < bound->published->contexts.count; index++)
        has_ids |= contexts[index].kind == CONTEXT_VPID || contexts[index].kind == CONTEXT_VTID;
    if (!has_ids || bound->published->flags & CHANNEL_IS_URGENT || !bound->rules->pid_ns)
        return 0;

    const uint32_t own = context_pid_namespace();
    return own == bound->rules->pid_ns ? 0 : own;
}

static void bind_channel(struct binding *binding, const struct binding *old,
                         struct bound_channel *bound)
{
    const struct rules_channel *channel = bound->published;
    const struct bound_channel *before = find_channel(old, channel->serial);
    const struct context_spec *contexts = rules_at(bound->rules, channel->contexts.offset);

    if (!tracks_this_process(bound->rules, channel))
        return;
    for (uint32_t index = 0; index < channel->contexts.count; index++) {
        /* A later release's daemon may ask for one that this library does not have. */
        if (!context_spec_valid(&contexts[index])) {
            process_report(TROUBLE_BUFFER, channel->serial, EPROTO, "");
            return;
        }
    }
    bound->foreign_pid_ns = foreign_pid_namespace(bound, contexts);
    bound->clock_shift = bound->rules->time_offset - process_time_offset();
    bound->attachment = attachment_reuse(before ? before->attachment : NULL, channel)
                            ?: attachment_open(bound->rules, channel);
    if (!bound->attachment) {
        const int number = errno;

        /* If the rules have changed, the buffer may be gone for good reason. */
        if (is_current(binding))
            process_report(TROUBLE_BUFFER, channel->serial, number, "");
        return;
    }
    for (uint32_t index = 0; index < channel->contexts.count; index++)
        binding->context_bits |= context_cache_bit(&contexts[index]);

    const bool is_new = !before || !before->attachment || old->epoch != binding->epoch;
    if (channel->state_dump && (is_new || before->published->state_dump != channel->state_dump))
        binding->state_dump_due = true;
    bound->state_told = is_new ? 0 : LOAD(&before->state_told, RELAXED);
}

/* Makes the source the binding's own copy. */
static void add_rules(struct binding *binding, const struct binding *old,
                      struct rules_source *source)
{
    struct rules *rules =
        memcpy(binding_allocate(binding, source->size), source->rules, source->size);
    const struct rules_channel *channels = rules_at(rules, rules->channels.offset);

    rules->tracer_uid = source->creator;
    source->rules = rules;
    for (uint32_t index = 0; index < rules->channels.count; index++) {
        struct bound_channel *bound = &binding->channels[binding->channel_count++];

        *bound = (struct bound_channel){.rules = rules, .published = &channels[index]};
        bind_channel(binding, old, bound);
    }
}

/*
 * Rules that have not changed come from the old binding, as the process may have lost access.
 * False if it has, and the old binding's rules from that tracer are the best there are.
 */
static bool find_rules(struct binding *draft, const struct binding *old, unsigned tracer)
{
    struct rules_source *source = &draft->sources[tracer];

    source->word = LOAD(&process.registry->rules[tracer], SEQ_CST);
    if (source->word == old->sources[tracer].word && old->sources[tracer].rules) {
        *source = old->sources[tracer];
        return true;
    }

    const int failure = attach_rules(source, tracer);
    /*
     * A word may lead nowhere because the registry has a newer one by now, or because it came from
     * a hint older than the last boot. Otherwise the process has left the tracer's IPC namespace.
     */
    if (!failure ||
        (failure == EXDEV && (source->word != LOAD(&process.registry->rules[tracer], SEQ_CST) ||
                              source->word == process.hinted_rules[tracer])))
        return true;
    process_report(TROUBLE_RULES, 0, failure, "");
    draft->lacks_rules = true;
    return !old->sources[tracer].rules;
}

static struct binding *build(const struct binding *old)
{
    struct binding draft = {.generation = __atomic_add_fetch(&generations, 1, __ATOMIC_RELAXED),
                            .epoch = process_epoch(),
                            .size = sizeof draft + LOAD(&plan_room, RELAXED),
                            .used = sizeof draft,
                            .wanted_elsewhere.keeps_gate_open = true};
    size_t channels_size = 0;
    bool is_better = true;

    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++) {
        is_better &= find_rules(&draft, old, tracer);
        if (draft.sources[tracer].rules) {
            draft.size += draft.sources[tracer].size + 8;
            channels_size += draft.sources[tracer].rules->channels.count * sizeof *draft.channels;
        }
    }
    draft.size += channels_size;

    struct binding *binding = is_better ? process_map(draft.size) : NULL;
    if (binding) {
        *binding = draft;
        binding->channels = binding_allocate(binding, channels_size);
    } else if (is_better) {
        process_report(TROUBLE_MEMORY, 0, errno, "");
    }
    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++) {
        const struct rules *rules = draft.sources[tracer].rules;

        if (rules && binding)
            add_rules(binding, old, &binding->sources[tracer]);
        if (rules && rules != old->sources[tracer].rules)
            segment_detach(rules);
    }
    return binding;
}

static void destroy(struct binding *binding)
{
    for (uint32_t index = 0; index < binding->channel_count; index++) {
        if (binding->channels[index].attachment)
            attachment_release(binding->channels[index].attachment);
    }
    munmap(binding, binding->size);
}

static void retire(struct binding *binding)
{
    binding->next_retired = LOAD(&retired, RELAXED);
    while (!__atomic_compare_exchange_n(&retired, &binding->next_retired, binding, true,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
    }
}

/* True even if another thread replaced it first. */
static bool replace(struct binding *old)
{
    const uint64_t time = monotonic_now();
    struct binding *fresh = build(old);

    if (!fresh)
        return false;
    if (!CAS(&process.binding, &old, fresh, SEQ_CST, SEQ_CST)) {
        destroy(fresh);
        return true;
    }
    process_raise_key(fresh->generation);
    if (!fresh->lacks_rules)
        STORE(&process.rules_read_at, time, RELAXED);
    if (fresh->state_dump_due)
        STORE(&state_dump_due, true, RELAXED);
    if (old != &no_binding)
        retire(old);
    return true;
}

/* Old rules are better than none: the sessions that they feed have no part in the failure. */
static struct binding *keep(struct binding *binding)
{
    if (binding == &no_binding)
        return NULL;
    if (!has_current_rules(binding))
        STORE(&binding->is_outdated, true, RELAXED);
    /* A child then shares even the buffers that were meant for its parent alone. */
    if (binding->epoch != process_epoch()) {
        binding->epoch = process_epoch();
        thread_forget_binding();
    }
    return binding;
}

/* Following new rules takes many calls, and a filter may have been installed unseen. */
static bool may_follow_rules(const struct binding *binding)
{
    return !LOAD(&system_calls_forbidden, ACQUIRE) &&
           (has_current_rules(binding) || LOAD(&process.is_loading, RELAXED) ||
            clearance_still_holds());
}

struct binding *binding_current(void)
{
    /* The registry's count of changes, plus 1, when replacing last failed, as it would again. */
    static uint64_t failed_at;

    for (;;) {
        struct binding *binding = LOAD(&process.binding, SEQ_CST);

        if (is_current(binding))
            return binding;

        const uint64_t change = LOAD(&process.registry->changes, SEQ_CST) + UINT64_C(1);
        if (LOAD(&failed_at, RELAXED) == change)
            return keep(binding);
        if (may_follow_rules(binding)) {
            if (replace(binding))
                continue;
        } else if (!has_current_rules(binding)) {
            process_report(syscall_ban.reasons & BAN_NO_CLOCK ? TROUBLE_NO_CLOCK
                                                              : TROUBLE_NO_SYSCALLS,
                           0, 0, "");
        }
        STORE(&failed_at, change, RELAXED);
        return keep(binding);
    }
}

bool binding_admits(const struct binding *binding, const struct site_plan *plan)
{
    if (!plan->has_targets || LOAD(&syscall_ban.reasons, RELAXED) & BAN_NO_CLOCK)
        return false;
    for (const struct target *target = &plan->first; target; target = target->next) {
        if (!LOAD(&binding->is_outdated, RELAXED) ||
            !LOAD(&target->writer.map.set->is_stopped, RELAXED))
            return true;
    }
    return false;
}

bool binding_outgrow(struct binding *binding)
{
    const uint32_t room = LOAD(&plan_room, RELAXED);

    if (LOAD(&process.binding, SEQ_CST) != binding)
        return true;
    if (LOAD(&system_calls_forbidden, RELAXED))
        return false;
    if (room < MOST_PLAN_ROOM)
        STORE(&plan_room, room * 4, RELAXED);
    else if (LOAD(&binding->used, RELAXED) < MOST_PLAN_ROOM / 2)
        return false;
    return replace(binding);
}

void binding_update(void)
{
    struct presence *const presence = thread_presence();
    const uint32_t depth = thread_enter(presence);

    binding_current();
    thread_leave(presence, depth);
    binding_settle();
}

void binding_reserve(uint32_t room)
{
    struct presence *const presence = thread_presence();
    const uint32_t depth = thread_enter(presence);

    if (LOAD(&plan_room, RELAXED) < room && process_has_rules())
        STORE(&plan_room, room, RELAXED);
    replace(LOAD(&process.binding, SEQ_CST));
    thread_leave(presence, depth);
    binding_settle();
}

void binding_forget_plans(void)
{
    const uint32_t generation = __atomic_add_fetch(&generations, 1, __ATOMIC_RELAXED);

    STORE(&LOAD(&process.binding, SEQ_CST)->generation, generation, SEQ_CST);
    process_raise_key(generation);
    /* A sequence reads the counter before it looks at that key, and this thread may not. */
    thread_forget_binding();
}

void binding_settle(void)
{
    if (!system_calls_begin())
        return;

    struct binding *list =
        LOAD(&retired, RELAXED) ? __atomic_exchange_n(&retired, NULL, __ATOMIC_SEQ_CST) : NULL;
    const bool unused = list && threads_have_left(0);

    for (struct binding *next; list; list = next) {
        next = list->next_retired;
        if (unused)
            destroy(list);
        else
            retire(list);
    }
    if (LOAD(&state_dump_due, RELAXED) && __atomic_exchange_n(&state_dump_due, 0, __ATOMIC_RELAXED))
        statedump_emit();
    state_tell_new_channels();
    system_calls_end();
}

bool binding_has_retired(void)
{
    return LOAD(&retired, RELAXED);
}
