/* The program's own copies of its state events, the latest for each key. The caller locks. */
#pragma once

#include <sillage/event.h>
#include <stdbool.h>

#define STATE_MOST_BYTES (16 << 20)

struct state_entry {
    uint32_t size; /* with the values, and what they point to */
    uint32_t next; /* in its bucket, as an offset plus 1 */
    uint64_t key;
    struct sillage_site *site; /* the store's own, or NULL once the entry is replaced or dropped */
    const void *caller;
    union sillage_value values[]; /* a pointer is an offset from the entry, or 0 */
};

/* False, with errno, if there is no memory. It needs no lock. */
bool state_store_open(void);
bool state_store_is_open(void);
bool state_store_owns(const struct sillage_site *site);

/* A site whose description outlives the library that had this one. NULL if there is no room. */
struct sillage_site *state_store_site(const struct sillage_description *description);

/* False if there is no room. The key's older entry is gone either way. */
bool state_store_put(uint64_t key, struct sillage_site *site, const union sillage_value *values,
                     const void *caller);
void state_store_drop(uint64_t key);
void state_store_clear(void);

/* Oldest first. Takes NULL for the first, and gives NULL after the last. */
const struct state_entry *state_store_next(const struct state_entry *entry);
void state_entry_values(const struct state_entry *entry, union sillage_value *values);

/* Of the first `count` fields, and of what they point to. */
uint64_t state_hash_values(const struct sillage_field *fields, unsigned count,
                           const union sillage_value *values);
