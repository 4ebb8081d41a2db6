#include "sources/kernel/copy_plan.h"

#include <endian.h>

/* What the kernel's own tools show for a string that it could not read. */
static const char unread_path[] = "(fault)";

static struct copy_step compile_field(const struct layout_field *field)
{
    const struct sillage_field *shown = &field->shown;
    struct copy_step step = {STEP_COPY, field->storage, field->offset, field->size};

    if (shown->type == SILLAGE_TYPE_STRING) {
        step.kind = field->treatment == TREAT_PATH ? STEP_PATH : STEP_STRING;
    } else if (shown->shape == SILLAGE_SHAPE_SEQUENCE) {
        step.kind = STEP_SEQUENCE;
        step.size = shown->size;
    } else if (shown->shape == SILLAGE_SHAPE_SINGLE) {
        step.size = shown->size;
        if (BYTE_ORDER == BIG_ENDIAN)
            step.offset += field->size - shown->size;
        if (field->treatment == TREAT_PRIORITY)
            step.kind = STEP_PRIORITY;
        if (field->treatment == TREAT_TASK_STATE)
            step.kind = STEP_TASK_STATE;
    }
    return step;
}

void copy_plan_compile(const struct kernel_layout *layout, struct copy_plan *plan)
{
    struct copy_step *last = NULL;

    plan->fixed_size = RECORD_HEADER_SIZE;
    VECTOR_FOR_EACH(field, &layout->fields) {
        const struct copy_step step = compile_field(field);

        if (plan->fixed_size < field->offset + field->size)
            plan->fixed_size = field->offset + field->size;
        if (last && last->kind == STEP_COPY && step.kind == STEP_COPY &&
            last->offset + last->size == step.offset) {
            last->size += step.size;
        } else {
            last = VECTOR_ADD(&plan->steps);
            *last = step;
        }
    }
}

void copy_plan_free(struct copy_plan *plan)
{
    VECTOR_FREE(&plan->steps);
}

size_t copy_plan_payload_limit(const struct copy_plan *plan, size_t record_size)
{
    size_t limit = COPY_SLACK;

    VECTOR_FOR_EACH(step, &plan->steps)
        limit += step->storage == STORED_INLINE ? step->size : record_size + sizeof unread_path;
    return limit;
}

static const char *locate(enum field_storage storage, uint32_t offset, const char *record,
                          size_t record_size, size_t *size)
{
    uint32_t word;

    memcpy(&word, record + offset, sizeof word);

    const size_t start = (word & 0xffff) + (storage == STORED_RELATIVE ? offset + sizeof word : 0);

    *size = start + (word >> 16) <= record_size ? word >> 16 : 0;
    return *size ? record + start : record;
}

const char *record_bytes(const struct layout_field *field, const char *record, size_t record_size,
                         size_t *size)
{
    if (field->storage != STORED_INLINE)
        return locate(field->storage, field->offset, record, record_size, size);
    *size = field->size;
    return record + field->offset;
}

static char *copy_dynamic(const struct copy_step *step, const char *record, size_t record_size,
                          char *payload)
{
    size_t size;
    const char *bytes = locate(step->storage, step->offset, record, record_size, &size);

    if (step->kind == STEP_SEQUENCE) {
        const uint16_t count = size / step->size;

        return mempcpy(mempcpy(payload, &count, sizeof count), bytes, count * step->size);
    }
    if (step->kind == STEP_PATH && !size)
        return mempcpy(payload, unread_path, sizeof unread_path);
    payload = mempcpy(payload, bytes, strnlen(bytes, size));
    *payload = '\0';
    return payload + 1;
}

char *copy_plan_run(const struct copy_plan *plan, const char *record, size_t size, char *payload)
{
    VECTOR_FOR_EACH(step, &plan->steps) {
        const char *from = record + step->offset;
        int32_t priority;

        switch (step->kind) {
        case STEP_COPY:
            for (uint32_t at = 0; at < step->size; at += COPY_SLACK)
                memcpy(payload + at, from + at, COPY_SLACK);
            break;
        case STEP_PRIORITY:
            memcpy(&priority, from, sizeof priority);
            priority = (int32_t)((uint32_t)priority - PRIORITY_BASE);
            memcpy(payload, &priority, sizeof priority);
            break;
        case STEP_TASK_STATE:
            memcpy(payload, from, sizeof(uint64_t));
            payload[BYTE_ORDER == BIG_ENDIAN ? step->size - 2 : 1] &= ~(TASK_PREEMPTED >> 8);
            break;
        default:
            payload = copy_dynamic(step, record, size, payload);
            continue;
        }
        payload += step->size;
    }
    return payload;
}
