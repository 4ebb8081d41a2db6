/*
 * What a thread knows of its open scopes, the spans that follow a block.
 *
 * Among the scopes of one name that a thread began, those that carry no identity always nest, so a
 * reader pairs them by order. A scope that begins while a namesake is open gets an identity, unless
 * it is plainly inside that one, as in a recursion. An end that is out of order, after a jump or on
 * another thread, says where its beginning is.
 */
#include "probe/emit.h"

enum {
    /* A name whose own slot is taken tries so many others. */
    OTHER_SLOTS = 3,
    TURNED_AWAY = 1 << 14,
    DEPTH_MASK = TURNED_AWAY - 1,
    /* Two addresses that are this close are on one stack, or the probe would not fit on it. */
    SAME_STACK = 6 << 10,
};

/* The probe's view of a struct sillage_scope. In the usual case all but `thread` is 0 or unset. */
struct __attribute__((may_alias)) open_scope {
    union {
        uint64_t summary;
        struct {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
            uint32_t thread;
#endif
            uint16_t outer_count;  /* of namesakes without an identity */
            uint8_t slot_distance; /* from its name's own slot */
            bool has_identity : 1, has_verdict : 1, was_dropped : 1;
            uint8_t : 5;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
            uint32_t thread;
#endif
        };
    };
    uint64_t verdict;
    union {
        uint32_t outer;    /* what its slot had as the innermost */
        uint64_t identity; /* not its address, which coroutines that copy their stacks share */
    };
};
_Static_assert(sizeof(struct open_scope) <= sizeof(struct sillage_scope), "programs hold these");

static const union sillage_value no_values[1];

/* The ends of all scopes of one name have one description, and so one number. */
ALWAYS_INLINE uint32_t name_of(const struct sillage_site *end)
{
    return LOAD(&end->registry_id, RELAXED);
}

ALWAYS_INLINE struct scope_slot *slot_at(uint32_t name, unsigned distance)
{
    return &this_thread.scopes[(name + distance) % SCOPE_SLOTS];
}

ALWAYS_INLINE uint32_t thread_id(void)
{
    return this_thread.contexts.vtid;
}

/* The distance of the slot that has the name, or else of a free one, or -1. */
static int find_slot(uint32_t name)
{
    int free_slot = -1;

    for (int distance = 0; distance <= OTHER_SLOTS; distance++) {
        const struct scope_slot *slot = slot_at(name, distance);

        if (slot->use & DEPTH_MASK && slot->name == (uint16_t)name)
            return distance;
        if (!(slot->use & DEPTH_MASK) && free_slot < 0)
            free_slot = distance;
    }
    return free_slot;
}

/*
 * Both must lie just above the stack pointer, in either order if a recursion was inlined. The
 * variables of a coroutine are not on the stack, and a fiber's are on another.
 */
static bool is_inside(const struct scope_slot *slot, const struct open_scope *scope,
                      uintptr_t stack)
{
    const uintptr_t height = (uintptr_t)scope - stack;
    const uint32_t outer_height = slot->innermost - stack;

    return height < SAME_STACK && outer_height < height + SAME_STACK && outer_height != height &&
           (slot->use & DEPTH_MASK) < DEPTH_MASK;
}

/* Threads seldom share a counter, and one that has a dead thread's id goes on from its count. */
static uint32_t next_number(void)
{
    static struct {
        _Alignas(64) uint32_t latest;
    } counters[64];

    return __atomic_add_fetch(&counters[thread_id() % 64].latest, 1, __ATOMIC_RELAXED);
}

static void take_slot(struct open_scope *scope, uint32_t name, uintptr_t stack)
{
    const int distance = find_slot(name);
    struct scope_slot *slot = slot_at(name, distance);

    scope->summary = 0;
    if (distance < 0 || (slot->use & DEPTH_MASK && !is_inside(slot, scope, stack))) {
        const bool takes_place = distance >= 0 && slot->innermost == (uint32_t)(uintptr_t)scope;

        scope->has_identity = true;
        scope->identity = (uint64_t)thread_id() << 32 | next_number() << 1 | takes_place;
        return;
    }
    scope->outer_count = slot->use & DEPTH_MASK;
    scope->slot_distance = distance;
    scope->outer = slot->innermost;
    if (distance && !scope->outer_count)
        slot_at(name, 0)->use += TURNED_AWAY;
    slot->use++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    slot->name = name;
    slot->innermost = (uintptr_t)scope;
}

static struct scope_note identity_of(const struct open_scope *scope)
{
    return (struct scope_note){NOTE_IDENTITY, {scope->identity}};
}

static void give_back_slot(const struct open_scope *scope, uint32_t name, unsigned count)
{
    struct scope_slot *slot = slot_at(name, scope->slot_distance);

    if (scope->outer_count)
        slot->innermost = scope->outer;
    else if (scope->slot_distance)
        slot_at(name, 0)->use -= TURNED_AWAY;
    slot->use -= count;
}

static __attribute__((noinline)) void write_beginning(struct sillage_site *site,
                                                      const union sillage_value *values,
                                                      struct open_scope *scope, uint32_t name,
                                                      const void *caller)
{
    struct emitted_event event = {site->description, values, .caller = caller,
                                  .scope = (uintptr_t)scope};

    if (scope->has_identity)
        event.note = identity_of(scope);
    if (scope->has_identity || !write_directly(site, values))
        emit_event(site, &event);
    /* An end counts the namesakes that it skips, so those must be in the trace. */
    scope->was_dropped = event.was_rejected && !event.was_taken;
    if (scope->was_dropped && !scope->has_identity)
        give_back_slot(scope, name, 1);
    scope->verdict = event.verdict;
    scope->has_verdict = event.verdict;
    /* The thread's first event is what learns its id. */
    scope->thread = thread_id();
}

static __attribute__((noinline)) void begin_among_others(struct sillage_site *site,
                                                         const union sillage_value *values,
                                                         struct open_scope *scope, uint32_t name,
                                                         const void *caller)
{
    take_slot(scope, name, (uintptr_t)__builtin_dwarf_cfa());
    write_beginning(site, values, scope, name, caller);
}

void sillage_scope_begin(struct sillage_site *site, const union sillage_value *values,
                         struct sillage_scope *storage, const struct sillage_site *end)
{
    struct open_scope *scope = (struct open_scope *)storage;
    const uint32_t name = name_of(end);
    struct scope_slot *slot = slot_at(name, 0);

    if (__builtin_expect(slot->use, 0)) {
        begin_among_others(site, values, scope, name, __builtin_return_address(0));
        return;
    }
    slot->use = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    slot->name = name;
    slot->innermost = (uintptr_t)scope;
    scope->summary = thread_id();
    if (!write_directly(site, values))
        write_beginning(site, values, scope, name, __builtin_return_address(0));
}

static struct scope_note place_note(uint32_t thread, uint32_t skipped)
{
    return (struct scope_note){NOTE_PLACE, {thread, skipped}};
}

/* Gives what the end must say. `scope` is NULL if its beginning was not recorded. */
static struct scope_note release_slot(const struct open_scope *scope, uint32_t name)
{
    const struct scope_note nothing = {0};

    if (scope && scope->has_identity)
        return identity_of(scope);
    /* The other thread's slot stays taken, so its later scopes have identities. */
    if (scope && scope->thread && scope->thread != thread_id())
        return place_note(scope->thread, 0);

    const int distance = scope ? scope->slot_distance : find_slot(name);
    struct scope_slot *slot = slot_at(name, distance);
    const unsigned depth = slot->name == (uint16_t)name ? slot->use & DEPTH_MASK : 0;
    if (!scope || depth <= scope->outer_count)
        return depth ? place_note(thread_id(), UINT32_MAX) : nothing;

    const unsigned skipped = depth - scope->outer_count - 1;
    give_back_slot(scope, name, skipped + 1);
    return skipped ? place_note(thread_id(), skipped) : nothing;
}

static __attribute__((noinline)) void write_end(struct sillage_site *site,
                                                const struct open_scope *scope, bool holds_slot,
                                                const void *caller)
{
    struct emitted_event event = {site->description, no_values, .caller = caller,
                                  .scope = (uintptr_t)scope};

    /* One that gave its slot back was the usual kind, which has nothing more to tell. */
    if (holds_slot)
        event.note = release_slot(scope && !scope->was_dropped ? scope : NULL, name_of(site));
    event.has_verdict = true;
    event.verdict = holds_slot && scope && scope->has_verdict ? scope->verdict : 0;
    if (sillage_site_enabled(site) && (event.note.kind || !write_directly(site, no_values)))
        emit_event(site, &event);
}

void sillage_scope_end(struct sillage_site *site, const struct sillage_scope *storage)
{
    const struct open_scope *scope = (const struct open_scope *)storage;
    struct scope_slot *slot = slot_at(name_of(site), 0);

    if (__builtin_expect(scope->summary != thread_id() || slot->use != 1, 0)) {
        write_end(site, scope, true, __builtin_return_address(0));
        return;
    }
    slot->use = 0;

    const uint32_t token = LOAD(LOAD(&site->gate, RELAXED), RELAXED);
    if (token && (token != LOAD(&site->token, RELAXED) || !write_directly(site, no_values)))
        write_end(site, scope, false, __builtin_return_address(0));
}

void sillage_scope_end_alone(struct sillage_site *site)
{
    write_end(site, NULL, true, __builtin_return_address(0));
}
