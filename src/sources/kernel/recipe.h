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

struct recipe_step {
    uint8_t kind;    /* enum step_kind */
    uint8_t storage; /* enum field_storage */
    uint32_t offset;
    uint32_t size; /* to copy, or of a sequence's element */
};

struct recipe {
    VECTOR(struct recipe_step) steps;
    uint32_t fixed_size; /* of the record, before its strings and sequences */
};

/* Copies move whole units of this size, so records and payloads need that much room after them. */
#define RECIPE_SLACK 16

void recipe_compile(const struct kernel_layout *layout, struct recipe *recipe);
void recipe_free(struct recipe *recipe);
/* Room for the payload of any record up to that size. */
size_t recipe_payload_limit(const struct recipe *recipe, size_t record_size);
/* Gives the end of the payload. The record has at least the recipe's fixed size. */
char *recipe_run(const struct recipe *recipe, const char *record, size_t size, char *payload);

/* The bytes of a field, wherever they are stored. A field that leaves the record is empty. */
const char *record_bytes(const struct layout_field *field, const char *record, size_t record_size,
                         size_t *size);
