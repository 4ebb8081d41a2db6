#include "standin/staging.h"

#include "probe/private.h"
#include "standin/readers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_VALUES = 2 * SILLAGE_MAX_FIELDS,
    /* A thread has room for an event and three signal handlers' events. Others are mapped. */
    ROOMS = 4,
    ROOM_SIZE = 16384,
    READY_THREADS = 16,
    LEAST_PAGE_SIZE = 4096,
};

struct field_staging {
    struct standin_event *event;
    const void *caller;
    size_t mapped_size;                /* 0 in a thread's room */
    const struct sillage_field *field; /* that the next write belongs to */
    union sillage_value *value;        /* that it gives */
    bool has_length;                   /* the field is a sequence, and its length has come */
    size_t gathered;                   /* at `free`, of a value that comes in several writes */
    char *free;
    union sillage_value values[MOST_VALUES];
    char copies[];
};

/* Each copy is rounded up to a whole word. */
#define STAGING_OVERHEAD (sizeof(struct field_staging) + SILLAGE_MAX_FIELDS * sizeof(uint64_t))

/* The first threads need no system call for theirs, which real time or a sandbox may forbid. */
__attribute__((noinline, cold)) static void *new_rooms(void)
{
    static _Alignas(64) char ready[READY_THREADS][ROOMS * ROOM_SIZE];
    static size_t taken;
    const size_t index = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);

    return index < READY_THREADS ? ready[index] : grace_map(sizeof *ready);
}

/* The tracepoint has entered the thread's slot, whose depth tells nested events apart. */
static inline struct field_staging *own_room(bool may_map)
{
    struct grace_slot *slot = lttng_ust_urcu_reader;
    const unsigned long level = slot ? (slot->depth & GRACE_DEPTH_MASK) - 1 : ROOMS;

    if (level >= ROOMS || slot->shared)
        return NULL;
    if (!slot->scratch && may_map)
        slot->scratch = new_rooms();
    return slot->scratch ? (void *)((char *)slot->scratch + level * ROOM_SIZE) : NULL;
}

/* The value is in the top bytes, from where it is extended. */
static uint64_t extend(const struct sillage_field *field, uint64_t top)
{
    const unsigned spare_bits = 64 - 8 * field->size;

    return field->type == SILLAGE_TYPE_SIGNED ? (uint64_t)((int64_t)top >> spare_bits)
                                              : top >> spare_bits;
}

static const char *pop(const char *stack, void *to, size_t size)
{
    memcpy(to, stack, size);
    return stack + size;
}

static void read_stack(const struct standin_event *event, const char *stack,
                       union sillage_value *value)
{
    const struct sillage_field *end = event->fields + event->description.field_count;

    for (const struct sillage_field *field = event->fields; field < end; field++, value++) {
        if (field->shape != SILLAGE_SHAPE_SINGLE) {
            unsigned long length;

            stack = pop(stack, &length, sizeof length);
            if (field->shape == SILLAGE_SHAPE_SEQUENCE)
                value++->u = length;
            stack = pop(stack, &value->elements, sizeof value->elements);
        } else if (field->type == SILLAGE_TYPE_STRING) {
            stack = pop(stack, &value->string, sizeof value->string);
        } else {
            /* The stack has every float as a double, and every integer in the host's order. */
            stack = pop(stack, value, sizeof *value);
            if (field->type == SILLAGE_TYPE_FLOAT && field->size == sizeof(float))
                *value = (union sillage_value){.f32 = (float)value->f64};
            else if (field->flags & SILLAGE_FIELD_BIG_ENDIAN)
                value->u = extend(field, __builtin_bswap64(value->u));
        }
    }
}

void staging_emit_stack(struct standin_event *event, const char *stack, const void *caller)
{
    if (event->stack_is_values) {
        sillage_site_emit_from(&event->site, (const void *)stack, caller);
        return;
    }

    union sillage_value values[2 * event->description.field_count];

    read_stack(event, stack, values);
    sillage_site_emit_from(&event->site, values, caller);
}

void staging_keep_stack(const struct standin_event *event, const char *stack)
{
    struct field_staging *room = own_room(true);

    if (room && event->description.field_count <= SILLAGE_MAX_FIELDS)
        read_stack(event, stack, room->values);
}

static struct field_staging *start(struct field_staging *staging, struct standin_event *event,
                                   const void *caller, size_t mapped_size)
{
    staging->event = event;
    staging->caller = caller;
    staging->mapped_size = mapped_size;
    staging->field = event->fields;
    staging->value = staging->values;
    staging->has_length = false;
    staging->gathered = 0;
    staging->free = staging->copies;
    return staging;
}

/* For a thread's first event, and for one that is too large or too deeply nested for a room. */
__attribute__((noinline, cold)) static struct field_staging *
begin_by_mapping(struct standin_event *event, size_t size, const void *caller)
{
    static const union sillage_value blanks[MOST_VALUES];

    if (!sillage_site_enabled(&event->site))
        return NULL;

    struct field_staging *room = own_room(true);
    size_t needed;

    if (__builtin_add_overflow(size, STAGING_OVERHEAD, &needed))
        needed = SIZE_MAX;
    if (room && needed <= ROOM_SIZE)
        return start(room, event, caller, 0);

    struct field_staging *staging = grace_map(needed);
    if (!staging) {
        /* That the event happened is still worth keeping. */
        sillage_private_report_refusal(event->description.name, ENOMEM);
        sillage_site_emit_from(&event->site, blanks, caller);
        return NULL;
    }
    if (room)
        memcpy(staging->values, room->values, sizeof room->values);
    return start(staging, event, caller, needed);
}

struct field_staging *staging_begin(struct standin_event *event, size_t size, const void *caller)
{
    struct field_staging *room = own_room(false);

    if (event->description.field_count > SILLAGE_MAX_FIELDS)
        return NULL;
    return room && size <= ROOM_SIZE - STAGING_OVERHEAD ? start(room, event, caller, 0)
                                                        : begin_by_mapping(event, size, caller);
}

static void skip_unwritten(struct field_staging *staging)
{
    for (; staging->field->flags & SILLAGE_FIELD_FILTER_ONLY; staging->field++)
        staging->value += staging->field->shape == SILLAGE_SHAPE_SEQUENCE ? 2 : 1;
}

static uint64_t load_unsigned(const void *from, size_t size)
{
    switch (size) {
    case 1:
        return *(const uint8_t *)from;
    case 2:
        return *(const uint16_t *)from;
    case 4:
        return *(const uint32_t *)from;
    default:
        return *(const uint64_t *)from;
    }
}

/* Ends the field with a pointer to `size` bytes, which the caller fills. */
static char *take_copy(struct field_staging *staging, size_t size)
{
    char *copy = staging->free;

    skip_unwritten(staging);
    if (!staging->field->name)
        return copy;
    staging->free += (size + 7) & ~(size_t)7;
    staging->value++->elements = copy;
    staging->field++;
    staging->has_length = false;
    return copy;
}

/* Of the value that is being gathered, or SIZE_MAX if that is a string which goes on. */
static size_t whole_size(const struct field_staging *staging, const char *from, size_t size)
{
    const struct sillage_field *field = staging->field;

    if (field->type == SILLAGE_TYPE_STRING) {
        const char *end = from ? memchr(from, '\0', size) : NULL;

        return end ? staging->gathered + (end - from) + 1 : SIZE_MAX;
    }
    if (field->shape == SILLAGE_SHAPE_SEQUENCE)
        return staging->has_length ? staging->value[-1].u * field->size : field->length_size;
    return field->shape == SILLAGE_SHAPE_ARRAY ? (size_t)field->count * field->size : field->size;
}

static void take_gathered(struct field_staging *staging, size_t size)
{
    const struct sillage_field *field = staging->field;

    if (field->shape == SILLAGE_SHAPE_SEQUENCE && !staging->has_length) {
        staging->value++->u = load_unsigned(staging->free, size);
        staging->has_length = true;
    } else if (field->shape != SILLAGE_SHAPE_SINGLE || field->type == SILLAGE_TYPE_STRING) {
        take_copy(staging, size);
    } else {
        if (field->type == SILLAGE_TYPE_FLOAT && size == sizeof(float))
            memcpy(&staging->value->f32, staging->free, size);
        else if (size && size <= sizeof(uint64_t))
            staging->value->u =
                extend(field, load_unsigned(staging->free, size) << (64 - 8 * size));
        staging->value++;
        staging->field++;
    }
}

/* A probe that a person wrote may put several fields in one write, or one field in several. */
__attribute__((noinline)) static void write_any(struct field_staging *staging, const char *from,
                                                size_t size)
{
    do {
        skip_unwritten(staging);
        if (!staging->field->name)
            return;

        const bool is_elements = staging->has_length;
        const size_t whole = whole_size(staging, from, size);
        const size_t part = whole - staging->gathered < size ? whole - staging->gathered : size;

        if (from)
            memcpy(staging->free + staging->gathered, from, part);
        else
            memset(staging->free + staging->gathered, 0, part);
        staging->gathered += part;
        if (staging->gathered < whole)
            return;
        staging->gathered = 0;
        take_gathered(staging, whole);
        if (from)
            from += part;
        else if (is_elements)
            staging->value[-1].elements = NULL;
        size -= part;
    } while (size);
}

void staging_write(struct field_staging *staging, const void *from, size_t size)
{
    const struct sillage_field *field = staging->field;

    if (field->shape != SILLAGE_SHAPE_SINGLE || field->type > SILLAGE_TYPE_SIGNED ||
        (field->flags & SILLAGE_FIELD_FILTER_ONLY) || size < sizeof(uint32_t) ||
        size != field->size || staging->gathered) {
        write_any(staging, from, size);
        return;
    }
    staging->field++;
    staging->value++->u = size == sizeof(uint64_t)             ? *(const uint64_t *)from
                          : field->type == SILLAGE_TYPE_SIGNED ? (uint64_t) * (const int32_t *)from
                                                               : *(const uint32_t *)from;
}

/* The sequence that is being written is empty, and the probe has made no write for its elements. */
static void skip_empty_sequence(struct field_staging *staging)
{
    if (staging->has_length && !staging->value[-1].u)
        take_copy(staging, 0);
}

void staging_write_text(struct field_staging *staging, const char *from, size_t size)
{
    if (size)
        skip_empty_sequence(staging);
    strncpy(take_copy(staging, size), from ?: "", size);
}

void staging_write_string(struct field_staging *staging, const char *from, size_t size)
{
    skip_empty_sequence(staging);

    char *copy = take_copy(staging, size);
    copy[size - 1] = '\0';
    /* It may have shrunk since it was measured, but the rest of its page is there to be read. */
    if ((uintptr_t)from % LEAST_PAGE_SIZE + size <= LEAST_PAGE_SIZE)
        memcpy(copy, from, size - 1);
    else
        strncpy(copy, from, size - 1);
}

/* The values would otherwise be an earlier event's, pointers too. */
__attribute__((noinline)) static void blank_unwritten(struct field_staging *staging)
{
    for (skip_unwritten(staging); staging->field->name; skip_unwritten(staging)) {
        if (staging->field->shape == SILLAGE_SHAPE_SEQUENCE && !staging->has_length)
            staging->value++->u = 0;
        staging->value++->u = 0;
        staging->field++;
        staging->has_length = false;
    }
}

void staging_commit(struct field_staging *staging)
{
    if (staging->field->name)
        blank_unwritten(staging);
    if (sillage_site_enabled(&staging->event->site))
        sillage_site_emit_from(&staging->event->site, staging->values, staging->caller);
    if (staging->mapped_size)
        munmap(staging, staging->mapped_size);
}
