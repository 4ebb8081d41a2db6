#include "probe/state_store.h"

#include "base/hash.h"
#include "probe/process.h"
#include "shared/description.h"

enum {
    BUCKETS = 16384,
    MOST_KINDS = 1024,
    DESCRIPTION_ROOM = 2 << 20,
    /* Replaced entries are squeezed out once they are this much more than the others. */
    LEAST_WASTE = 64 << 10,
};

static struct state_store {
    size_t used, live, kind_count, description_bytes;
    struct state_kind {
        uint64_t hash;
        struct sillage_site site;
    } kinds[MOST_KINDS];
    uint32_t buckets[BUCKETS];
    _Alignas(8) char descriptions[DESCRIPTION_ROOM];
    _Alignas(8) char entries[STATE_MOST_BYTES];
} * store;

bool state_store_open(void)
{
    struct state_store *fresh = state_store_is_open() ? NULL : process_map(sizeof *store);

    if (fresh && !CAS(&store, &(struct state_store *){NULL}, fresh, ACQ_REL, ACQUIRE))
        munmap(fresh, sizeof *store);
    return state_store_is_open();
}

bool state_store_is_open(void)
{
    return LOAD(&store, ACQUIRE);
}

bool state_store_owns(const struct sillage_site *site)
{
    const struct state_store *open = LOAD(&store, ACQUIRE);

    return open && (uintptr_t)site - (uintptr_t)open < sizeof *open;
}

static size_t whole_words(size_t size)
{
    return (size + 7) & -(size_t)8;
}

static void *keep_bytes(const void *bytes, size_t size)
{
    char *copy = store->descriptions + store->description_bytes;

    store->description_bytes += whole_words(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

static const char *keep_string(const char *text)
{
    return text ? keep_bytes(text, strlen(text) + 1) : NULL;
}

static const struct sillage_description *keep_description(const struct sillage_description *from)
{
    struct sillage_description *copy = keep_bytes(from, sizeof *from);
    struct sillage_field *fields = keep_bytes(from->fields, from->field_count * sizeof *fields);

    copy->size = sizeof *copy;
    copy->name = keep_string(from->name);
    copy->model_uri = keep_string(from->model_uri);
    copy->fields = fields;
    for (struct sillage_field *field = fields; field < fields + from->field_count; field++) {
        const uint32_t count = field_enumerator_count(field);
        struct sillage_enumerator *labels = keep_bytes(field->enumerators, count * sizeof *labels);

        field->name = keep_string(field->name);
        field->enumerators = count ? labels : NULL;
        for (uint32_t index = 0; index < count; index++)
            labels[index].label = keep_string(labels[index].label);
    }
    return copy;
}

struct sillage_site *state_store_site(const struct sillage_description *description)
{
    const struct flat_description flat = description_flatten(description, 0, NULL);

    for (size_t index = 0; index < store->kind_count; index++) {
        if (store->kinds[index].hash == flat.hash)
            return &store->kinds[index].site;
    }
    /* No part of a description takes four times its flat form. */
    if (store->kind_count == MOST_KINDS ||
        4 * (size_t)flat.size > DESCRIPTION_ROOM - store->description_bytes)
        return NULL;

    struct state_kind *kind = &store->kinds[store->kind_count];
    *kind = (struct state_kind){flat.hash, SILLAGE_SITE_INIT(keep_description(description))};
    STORE(&store->kind_count, store->kind_count + 1, RELEASE);
    return &kind->site;
}

static struct state_entry *entry_at(size_t offset)
{
    return (struct state_entry *)(store->entries + offset);
}

static void append(struct state_entry *entry)
{
    uint32_t *bucket = &store->buckets[entry->key % BUCKETS];

    entry->next = *bucket;
    *bucket = store->used + 1;
    store->used += entry->size;
}

static void squeeze(void)
{
    const size_t end = store->used;

    memset(store->buckets, 0, sizeof store->buckets);
    store->used = 0;
    for (size_t offset = 0, size; offset < end; offset += size) {
        size = entry_at(offset)->size;
        if (entry_at(offset)->site)
            append(memmove(entry_at(store->used), entry_at(offset), size));
    }
}

void state_store_drop(uint64_t key)
{
    for (uint32_t *link = &store->buckets[key % BUCKETS]; *link;) {
        struct state_entry *entry = entry_at(*link - 1);

        if (entry->key == key) {
            *link = entry->next;
            entry->site = NULL;
            store->live -= entry->size;
            return;
        }
        link = &entry->next;
    }
}

void state_store_clear(void)
{
    store->used = store->live = 0;
    squeeze();
}

static bool is_pointer(const struct sillage_field *field)
{
    return field->shape != SILLAGE_SHAPE_SINGLE || field->type == SILLAGE_TYPE_STRING;
}

struct pointed_bytes {
    size_t size;     /* that the event has */
    size_t readable; /* of those. The rest are zeros */
};

/* `value` is the field's pointer, which follows a sequence's length. */
static struct pointed_bytes measure(const struct sillage_field *field,
                                    const union sillage_value *value)
{
    if (!value->elements)
        return (struct pointed_bytes){0};
    if (field->type == SILLAGE_TYPE_STRING) {
        const size_t length = strlen(value->string);

        return (struct pointed_bytes){length + 1, length};
    }

    const uint64_t count = field->shape == SILLAGE_SHAPE_ARRAY ? field->count : value[-1].u;
    if (count > STATE_MOST_BYTES)
        return (struct pointed_bytes){STATE_MOST_BYTES + 1, 0};

    const size_t size = count * field->size;
    const bool is_text = field->flags & SILLAGE_FIELD_TEXT && field->size == 1;
    return (struct pointed_bytes){size, is_text ? strnlen(value->string, size) : size};
}

uint64_t state_hash_values(const struct sillage_field *fields, unsigned count,
                           const union sillage_value *value)
{
    uint64_t hash = 0;

    for (const struct sillage_field *field = fields; field < fields + count; field++, value++) {
        value += field->shape == SILLAGE_SHAPE_SEQUENCE;
        if (is_pointer(field))
            hash = hash_pair(hash, hash_bytes(value->elements, measure(field, value).readable));
        else if (field->type == SILLAGE_TYPE_FLOAT)
            hash = hash_pair(hash, hash_bytes(value, field->size));
        else
            hash = hash_pair(hash, value->u);
    }
    return hash;
}

static size_t count_values(const struct sillage_description *description)
{
    size_t count = description->field_count;

    for (unsigned index = 0; index < description->field_count; index++)
        count += description->fields[index].shape == SILLAGE_SHAPE_SEQUENCE;
    return count;
}

/* Gives the entry's size, or 0 if that is more than `room`. */
static size_t copy_values(struct state_entry *entry, size_t room,
                          const struct sillage_description *description,
                          const union sillage_value *values)
{
    size_t size = sizeof *entry + count_values(description) * sizeof *values;

    if (size > room)
        return 0;
    for (unsigned index = 0, at = 0; index < description->field_count; index++, at++) {
        const struct sillage_field *field = &description->fields[index];

        entry->values[at] = values[at];
        at += field->shape == SILLAGE_SHAPE_SEQUENCE;
        if (!is_pointer(field))
            continue;

        const struct pointed_bytes bytes = measure(field, &values[at]);
        if (bytes.size > room - size)
            return 0;
        entry->values[at].u = values[at].elements ? size : 0;
        if (bytes.readable)
            memcpy((char *)entry + size, values[at].elements, bytes.readable);
        memset((char *)entry + size + bytes.readable, 0, bytes.size - bytes.readable);
        size += whole_words(bytes.size);
    }
    return size;
}

bool state_store_put(uint64_t key, struct sillage_site *site, const union sillage_value *values,
                     const void *caller)
{
    state_store_drop(key);

    const size_t waste = store->used - store->live;
    if (waste > store->live + LEAST_WASTE ||
        (waste > LEAST_WASTE && waste > STATE_MOST_BYTES - store->used))
        squeeze();

    struct state_entry *entry = entry_at(store->used);
    const size_t size =
        copy_values(entry, STATE_MOST_BYTES - store->used, site->description, values);
    if (!size)
        return false;
    entry->size = size;
    entry->key = key;
    entry->site = site;
    entry->caller = caller;
    append(entry);
    store->live += size;
    return true;
}

const struct state_entry *state_store_next(const struct state_entry *entry)
{
    size_t offset = entry ? (size_t)((const char *)entry - store->entries) + entry->size : 0;

    while (offset < store->used && !entry_at(offset)->site)
        offset += entry_at(offset)->size;
    return offset < store->used ? entry_at(offset) : NULL;
}

void state_entry_values(const struct state_entry *entry, union sillage_value *values)
{
    const struct sillage_description *description = entry->site->description;

    for (unsigned index = 0, at = 0; index < description->field_count; index++, at++) {
        values[at] = entry->values[at];
        at += description->fields[index].shape == SILLAGE_SHAPE_SEQUENCE;
        if (is_pointer(&description->fields[index]))
            values[at].elements = entry->values[at].u ? (char *)entry + entry->values[at].u : NULL;
    }
}
