#include "analysis/kept_event.h"

#include "ctf/reader/decode.h"

#include <sys/param.h>

/* The same walk first measures, with no `memory`, and then copies. */
struct event_copier {
    char *memory;
    size_t size;
};

static void *place(struct event_copier *copier, const void *bytes, size_t size, size_t slack)
{
    char *copy = copier->memory ? copier->memory + copier->size : NULL;

    if (copy && size)
        memcpy(copy, bytes, size);
    copier->size += roundup(size + slack, sizeof(struct value));
    return copy;
}

/* Copies what `value` points at, and points it there. It only reads while it measures. */
static void follow(struct event_copier *copier, const struct field *field, struct value *value)
{
    const struct field *inner = field->members;
    const void *copy = NULL;

    if (field->kind == FIELD_STRUCT) {
        for (; inner < field->members + field->member_count; inner++) {
            if (inner->kind > FIELD_REAL)
                follow(copier, inner, value + (inner->slot - field->slot));
        }
    } else if (field->kind == FIELD_VARIANT) {
        inner += value->integer;
        follow(copier, inner, value + (inner->slot - field->slot));
    } else if (field->kind == FIELD_TEXT) {
        copy = place(copier, value->text, value->length, 0);
    } else if (field->kind == FIELD_ARRAY && field->is_packed) {
        copy = place(copier, value->elements, value->length * (inner->bits / 8), DECODE_SLACK);
    } else if (field->kind == FIELD_ARRAY) {
        copy = place(copier, value->elements, value->length * inner->slot_count * sizeof *value, 0);
        for (uint64_t i = 0; i < value->length; i++)
            follow(copier, inner,
                   (struct value *)(copy ?: value->elements) + i * inner->slot_count);
    }
    if (copy)
        value->elements = copy;
}

static void copy_values(struct event_copier *copier, const struct ctf_event *event)
{
    const struct field *const *scopes = event->class->scopes;
    const struct wait_slots *wait = &event->class->wait;
    uint32_t count = MAX(wait->began, wait->ended) + 1;

    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        count = scopes[scope] ? MAX(count, scopes[scope]->slot + scopes[scope]->slot_count) : count;

    struct value *values =
        place(copier, event->values, count * sizeof *values, 0) ?: (void *)event->values;
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        if (scopes[scope])
            follow(copier, scopes[scope], &values[scopes[scope]->slot]);
    }
}

const struct ctf_event *kept_event_set(struct kept_event *kept, const struct ctf_event *event)
{
    struct event_copier measure = {0};
    char *memory = (char *)kept->event.values;

    copy_values(&measure, event);
    /* One large event must not leave every reused copy large. */
    if (measure.size > kept->capacity || measure.size < kept->capacity / 16)
        memory = reallocate(memory, kept->capacity = measure.size, 1);
    copy_values(&(struct event_copier){.memory = memory}, event);
    kept->event = *event;
    kept->event.values = (struct value *)memory;
    return &kept->event;
}

void kept_event_free(struct kept_event *kept)
{
    free((void *)kept->event.values);
    *kept = (struct kept_event){0};
}
