#include "standin/staging.h"

#include "standin/readers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_VALUES = 2 * SILLAGE_MAX_FIELDS,
    /* A thread has room for an event and three signal handlers' events. Others are mapped. */
    ROOMS = 4,
    ROOM_SIZE = 16384,
    LEAST_PAGE_SIZE = 4096,
};

struct field_staging {
    struct standin_event *event;
    const void *caller;
    size_t mapped_size;                /* 0 in a thread's room */
    const struct sillage_field *field; /* that the next write belongs to */
    union sillage_value *value;        /* that it gives */
    bool has_length;                   /* the field is a sequence, and its length has come */
    char *free;
    union sillage_value values[MOST_VALUES];
    char copies[];
};

/* Each copy is rounded up to a whole word. */
#define STAGING_OVERHEAD (sizeof(struct field_staging) + SILLAGE_MAX_FIELDS * sizeof(uint64_t))

__attribute__((noinline, cold)) static void *map(size_t size)
{
    const int saved_errno = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

/* The tracepoint has entered the thread's slot, whose depth tells nested events apart. */
static inline struct field_staging *own_room(bool may_map)
{
    struct grace_slot *slot = lttng_ust_urcu_reader;

    if (!slot || slot->shared || slot->depth - 1 >= ROOMS)
        return NULL;
    if (!slot->scratch && may_map)
        slot->scratch = map(ROOMS * ROOM_SIZE);
    return slot->scratch ? (void *)((char *)slot->scratch + (slot->depth - 1) * ROOM_SIZE) : NULL;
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

    struct field_staging *staging = map(needed);
    if (!staging) {
        /* That the event happened is still worth keeping. */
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
    staging->free += (size + 7) & ~(size_t)7;
    staging->value++->elements = copy;
    staging->field++;
    staging->has_length = false;
    return copy;
}

__attribute__((noinline)) static void write_any(struct field_staging *staging, const void *from,
                                                size_t size)
{
    skip_unwritten(staging);

    const struct sillage_field *field = staging->field;

    if (field->shape == SILLAGE_SHAPE_SEQUENCE && !staging->has_length) {
        staging->value++->u = load_unsigned(from, size);
        staging->has_length = true;
    } else if (field->shape != SILLAGE_SHAPE_SINGLE || field->type == SILLAGE_TYPE_STRING) {
        char *copy = take_copy(staging, size);

        if (from)
            memcpy(copy, from, size);
        else
            staging->value[-1].elements = NULL;
    } else {
        if (field->type == SILLAGE_TYPE_FLOAT && size == sizeof(float))
            staging->value->f32 = *(const float *)from;
        else
            staging->value->u = extend(field, load_unsigned(from, size) << (64 - 8 * size));
        staging->value++;
        staging->field++;
    }
}

void staging_write(struct field_staging *staging, const void *from, size_t size)
{
    const struct sillage_field *field = staging->field;

    if (field->shape != SILLAGE_SHAPE_SINGLE || field->type > SILLAGE_TYPE_SIGNED ||
        (field->flags & SILLAGE_FIELD_FILTER_ONLY) || size < sizeof(uint32_t)) {
        write_any(staging, from, size);
        return;
    }
    staging->field++;
    staging->value++->u = size == sizeof(uint64_t)             ? *(const uint64_t *)from
                          : field->type == SILLAGE_TYPE_SIGNED ? (uint64_t) * (const int32_t *)from
                                                               : *(const uint32_t *)from;
}

void staging_write_text(struct field_staging *staging, const char *from, size_t size)
{
    strncpy(take_copy(staging, size), from ?: "", size);
}

void staging_write_string(struct field_staging *staging, const char *from, size_t size)
{
    char *copy = take_copy(staging, size);

    copy[size - 1] = '\0';
    /* It may have shrunk since it was measured, but the rest of its page is there to be read. */
    if ((uintptr_t)from % LEAST_PAGE_SIZE + size <= LEAST_PAGE_SIZE)
        memcpy(copy, from, size - 1);
    else
        strncpy(copy, from, size - 1);
}

void staging_commit(struct field_staging *staging)
{
    if (sillage_site_enabled(&staging->event->site))
        sillage_site_emit_from(&staging->event->site, staging->values, staging->caller);
    if (staging->mapped_size)
        munmap(staging, staging->mapped_size);
}
