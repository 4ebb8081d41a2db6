/*
 * Private to Sillage's headers, but part of the binary interface: an event's mark.
 *
 * A gate is behind a pointer, so testing it takes two loads. But each program and library also has
 * a table at a fixed address, over which libsillage maps shared memory. An event's name gives it a
 * slot there, and a mark. The slot holds:
 *
 *     that mark                    while no rule could match the event, so one load is enough
 *     the complement of a token    as the gates do, from when a tracer has changed its rules
 *     anything else                if only the gate can tell: the table is not shared, or another
 *                                  event has marked the slot
 *
 * Two names have one slot and one mark once in 2^43 times.
 */
#ifndef SILLAGE_MARK_H
#define SILLAGE_MARK_H

#include <sillage/event.h>

#define SILLAGE_INLINE_ static inline __attribute__((always_inline, no_instrument_function, unused))

/* The word after the slots is not zero in a table that is shared. */
#define SILLAGE_MARK_SLOTS_ 4095
#define SILLAGE_LAST_MARK_ 0x7ffffff0
#define SILLAGE_LONGEST_MARKED_NAME_ 96

/* Of the table, in whole pages of any size that the processor has. */
#ifdef __x86_64__
#define SILLAGE_MARKS_SIZE_ 16384
#define SILLAGE_MARKS_ALIGNMENT_ 4096
#else
#define SILLAGE_MARKS_SIZE_ 65536
#define SILLAGE_MARKS_ALIGNMENT_ 65536
#endif

/* Values of a description's `mark_kind`. The second is for callers that don't know the level. */
#define SILLAGE_MARK_AT_(level) ((uint32_t)(level) + 1)
#define SILLAGE_MARK_AT_ANY_LEVEL_ 16

SILLAGE_INLINE_ uint64_t sillage_stir_(uint64_t hash)
{
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    return (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
}

SILLAGE_INLINE_ uint64_t sillage_hash_word_(uint64_t hash, const char *name, size_t length,
                                            size_t offset)
{
    uint64_t word;

    __builtin_memcpy(&word, name + (offset < length ? offset : 0), sizeof word);
    return offset < length ? sillage_stir_(hash ^ word) : hash;
}

SILLAGE_INLINE_ uint64_t sillage_hash_words_(uint64_t hash, const char *name, size_t length,
                                             size_t offset)
{
    hash = sillage_hash_word_(hash, name, length, offset);
    hash = sillage_hash_word_(hash, name, length, offset + 8);
    hash = sillage_hash_word_(hash, name, length, offset + 16);
    return sillage_hash_word_(hash, name, length, offset + 24);
}

/* Seven NULs follow the name. It has no loop, so compilers fold it. 0 if the event has no mark. */
SILLAGE_INLINE_ uint64_t sillage_hash_(const char *name, size_t length, uint32_t mark_kind)
{
    uint64_t hash = sillage_hash_words_(sillage_stir_(mark_kind), name, length, 0);

    hash = sillage_hash_words_(hash, name, length, 32);
    hash = sillage_hash_words_(hash, name, length, 64);
    return length <= SILLAGE_LONGEST_MARKED_NAME_ ? hash : 0;
}

#define SILLAGE_SLOT_OF_(hash) ((uint32_t)(hash) % SILLAGE_MARK_SLOTS_)
#define SILLAGE_MARK_OF_(hash) ((uint32_t)((hash) >> 32) % SILLAGE_LAST_MARK_ + 1)

#endif
