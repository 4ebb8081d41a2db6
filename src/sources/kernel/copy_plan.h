/* A layout compiled into the few steps that turn one of the kernel's records into a CTF payload. */
#pragma once

#include "sources/kernel/layout.h"

enum step_kind {
    STEP_COPY,
    STEP_PRIORITY,
    STEP_TASK_STATE,
    STEP_STRING,
    STEP_PATH,
    STEP_SEQUENCE,
};

struct copy_step {
    uint8_t kind;    /* enum step_kind */
    uint8_t storage; /* enum field_storage */
    uint32_t offset;
    uint32_t size; /* to copy, or of a sequence's element */
};

struct copy_plan {
    VECTOR(struct copy_step) steps;
    uint32_t fixed_size; /* of the record, before its strings and sequences */
};

/* Copies move whole units of this size, so records and payloads need that much room after them. */
#define COPY_SLACK 16

void copy_plan_compile(const struct kernel_layout *layout, struct copy_plan *plan);
void copy_plan_free(struct copy_plan *plan);
/* Room for the payload of any record up to that size. */
size_t copy_plan_payload_limit(const struct copy_plan *plan, size_t record_size);
/* Gives the end of the payload. The record has at least the plan's fixed size. */
char *copy_plan_run(const struct copy_plan *plan, const char *record, size_t size, char *payload);

/* The bytes of a field, wherever they are stored. A field that leaves the record is empty. */
const char *record_bytes(const struct layout_field *field, const char *record, size_t record_size,
                         size_t *size);
