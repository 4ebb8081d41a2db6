#include "probe/marks.h"

#include "probe/clearance.h"
#include "probe/join.h"
#include "probe/process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum {
    /* Neither a mark nor the complement of a token. */
    SLOT_IS_FORBIDDEN = SILLAGE_LAST_MARK_ + 1,
    /* The kernel's number, which older headers lack. */
    REMAP_WITHOUT_UNMAPPING = 4,
};

static uint32_t *slot_of(uint64_t hash)
{
    return &process.registry->marks[SILLAGE_SLOT_OF_(hash)];
}

static uint64_t hash_of(const struct sillage_description *description)
{
    const struct sillage_long_description *whole = description_as_long(description);
    char padded[SILLAGE_LONGEST_MARKED_NAME_ + sizeof(uint64_t)] = "";

    if (!whole || !whole->mark_kind)
        return 0;

    const size_t length = strnlen(description->name, SILLAGE_LONGEST_MARKED_NAME_ + 1);
    memcpy(padded, description->name, length);
    return sillage_hash_(padded, length, whole->mark_kind);
}

unsigned mark_family(const struct sillage_description *description)
{
    const struct sillage_long_description *whole = description_as_long(description);

    return !whole || !whole->mark_kind ? 0 : whole->mark_kind == SILLAGE_MARK_AT_ANY_LEVEL_ ? 1 : 2;
}

struct mark_reading mark_read(const struct sillage_description *description)
{
    const uint64_t hash = hash_of(description);

    return (struct mark_reading){hash, hash ? LOAD(slot_of(hash), SEQ_CST) : 0};
}

uint32_t mark_settled_token(const struct mark_reading *reading)
{
    const uint32_t token = LOAD(&process.registry->last_token, SEQ_CST);

    return reading->found == ~token ? token : 0;
}

/* Every event of that name has the same mark, whether or not it is half of a span. */
static bool may_match(const struct bound_channel *channel,
                      const struct sillage_description *description)
{
    const struct rule *rules = rules_at(channel->rules, channel->published->rules.offset);

    for (const struct rule *rule = rules; rule < rules + channel->published->rules.count; rule++) {
        const unsigned level =
            description_as_long(description)->mark_kind == SILLAGE_MARK_AT_ANY_LEVEL_
                ? rule->most_severe
                : description->level;

        if (rule_matches(channel->rules, rule, description->name, NULL, level) ||
            rule_matches(channel->rules, rule, description->name, SILLAGE_URI_SPAN_BEGIN, level))
            return true;
    }
    return false;
}

static uint32_t *forbidding_word(uint64_t hash, uint32_t *bit)
{
    *bit = UINT32_C(1) << SILLAGE_SLOT_OF_(hash) % 32;
    return &process.registry->forbidden_slots[SILLAGE_SLOT_OF_(hash) / 32];
}

void mark_place(const struct mark_reading *reading, const struct sillage_description *description,
                const struct binding *binding)
{
    uint32_t found = reading->found, bit;

    if (!reading->hash || (found && found <= SLOT_IS_FORBIDDEN) ||
        LOAD(forbidding_word(reading->hash, &bit), SEQ_CST) & bit)
        return;
    for (uint32_t index = 0; index < binding->channel_count; index++) {
        if (may_match(&binding->channels[index], description))
            return;
    }
    CAS(slot_of(reading->hash), &found, SILLAGE_MARK_OF_(reading->hash), SEQ_CST, RELAXED);
}

void mark_forbid(const struct sillage_description *description)
{
    const uint64_t hash = hash_of(description);
    uint32_t bit;

    if (!hash)
        return;

    uint32_t *const word = forbidding_word(hash, &bit);
    __atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST);
    STORE(slot_of(hash), SLOT_IS_FORBIDDEN, SEQ_CST);
}

/*
 * In two steps, since a call that is to replace the table unmaps that before it checks the rest.
 * The first fails before Linux 5.13 and under emulators, and the gates then serve alone.
 */
static void map_over(uint32_t *table)
{
    const size_t size = SILLAGE_MARKS_SIZE_, page_size = getauxval(AT_PAGESZ);

    STORE(&process.registry->marks[SILLAGE_MARK_SLOTS_], 1, RELAXED);
    if ((uintptr_t)table % page_size || size % page_size)
        return;

    const long view = syscall(SYS_mremap, process.registry->marks, size, size,
                              MREMAP_MAYMOVE | REMAP_WITHOUT_UNMAPPING, NULL);
    if (view != -1 &&
        syscall(SYS_mremap, view, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, table) == -1)
        syscall(SYS_munmap, view, size);
}

void sillage_share_marks(uint32_t *table)
{
    const int saved = errno;

    /* An event that this variable makes state may fire before it has forbidden its mark. */
    if (LOAD(&table[SILLAGE_MARK_SLOTS_], RELAXED) || secure_getenv("SILLAGE_STATE") ||
        !system_calls_begin())
        return;
    if (process_is_ready() && clearance_covers_filters())
        map_over(table);
    system_calls_end();
    errno = saved;
}
