/* Eight events with a field of each kind, as the probe and as a reader of traces would see them. */
#pragma once

#include "shared/filter/filter.h"

#include <arpa/inet.h>

enum {
    SAMPLE_COUNT = 8
};

#define FIELD(name_, type_, size_, ...)                                          \
    {                                                                            \
        .name = #name_, .type = SILLAGE_TYPE_##type_, .size = size_, __VA_ARGS__ \
    }

static const struct sillage_field sample_fields[] = {
    FIELD(n, SIGNED, 4),
    FIELD(sequence, SIGNED, 2, .shape = SILLAGE_SHAPE_SEQUENCE, .length_size = 4),
    FIELD(small, SIGNED, 1),
    FIELD(big, UNSIGNED, 8),
    FIELD(port, UNSIGNED, 2, .flags = SILLAGE_FIELD_BIG_ENDIAN),
    FIELD(single, FLOAT, 4),
    FIELD(real, FLOAT, 8),
    FIELD(word, STRING, 0),
    FIELD(array, SIGNED, 2, .shape = SILLAGE_SHAPE_ARRAY, .count = 3),
    FIELD(text, SIGNED, 1, .shape = SILLAGE_SHAPE_SEQUENCE, .flags = SILLAGE_FIELD_TEXT),
};
static const struct sillage_description sample_description = {
    .size = sizeof sample_description,
    .name = "fields:all",
    .fields = sample_fields,
    .field_count = COUNT_OF(sample_fields),
};
static const char *const sample_words[] = {"",     "apple",  "apricot", "a*",
                                           "a\\b", "banana", NULL,      "caf\xc3\xa9"};
static const int16_t sample_numbers[] = {5, -4, 3, -2, 1, 0, 7, 8};
static const char sample_letters[8] = "abcdefgh";

static inline bool linked_accepts(const void *linked, int n)
{
    const struct context_cache cache = {.vtid = 100 + n, .procname = "worker"};
    const union sillage_value values[] = {
        {.i = n},
        {.u = n},
        {.elements = sample_numbers + n % 2},
        {.i = -n},
        {.u = UINT64_MAX / 2 - 2 + n},
        {.u = htons(80 + n)},
        {.f32 = n / 2.0F},
        {.f64 = n / 4.0 - 1},
        {.string = sample_words[n]},
        {.elements = sample_numbers + n % 2},
        {.u = n},
        {.elements = sample_letters + n % 2},
    };

    return filter_accepts(linked, values, &cache, (void *)0x1000);
}

/* A bit for each event that the program accepts. */
static inline unsigned linked_verdicts(const void *program, size_t size)
{
    AUTO_FREE void *linked = allocate(filter_linked_size(program, size), 1);
    unsigned verdicts = 0;
    uint32_t bits = 0;

    if (filter_link(program, size, &sample_description, linked, &bits))
        for (int n = 0; n < SAMPLE_COUNT; n++)
            verdicts |= linked_accepts(linked, n) << n;
    return verdicts;
}

static inline enum filter_lookup_result sample_element(int n, const struct filter_node *name,
                                                       struct filter_value *value)
{
    const struct filter_selector *selector = name->selectors.items;
    const bool is_array = !strcmp(name->text, "array");

    if (name->kind != FILTER_FIELD || name->selectors.count > 1 || selector->member ||
        (is_array ? selector->index >= 3 : strcmp(name->text, "sequence") != 0))
        return FILTER_ABSENT;
    if (!is_array && selector->index >= (uint64_t)n)
        return FILTER_PAST_END;
    value->integer = sample_numbers[n % 2 + selector->index];
    return FILTER_FOUND;
}

static inline enum filter_lookup_result sample_lookup(void *event, const struct filter_node *name,
                                                      enum filter_type *type,
                                                      struct filter_value *value)
{
    const int n = *(int *)event;
    const struct {
        enum filter_kind kind;
        enum filter_type type;
        const char *name;
        struct filter_value value;
    } known[] = {
        {FILTER_FIELD, FILTER_TYPE_INTEGER, "n", {.integer = n}},
        {FILTER_FIELD, FILTER_TYPE_INTEGER, "small", {.integer = -n}},
        {FILTER_FIELD, FILTER_TYPE_INTEGER, "big", {.integer = UINT64_MAX / 2 - 2 + n}},
        {FILTER_FIELD, FILTER_TYPE_INTEGER, "port", {.integer = 80 + n}},
        {FILTER_FIELD, FILTER_TYPE_REAL, "single", {.real = n / 2.0}},
        {FILTER_FIELD, FILTER_TYPE_REAL, "real", {.real = n / 4.0 - 1}},
        {FILTER_FIELD, FILTER_TYPE_TEXT, "word", {{.text = sample_words[n] ?: "(null)"}, 99}},
        {FILTER_FIELD, FILTER_TYPE_TEXT, "text", {{.text = sample_letters + n % 2}, n}},
        {FILTER_CONTEXT, FILTER_TYPE_INTEGER, "vtid", {.integer = 100 + n}},
        {FILTER_CONTEXT, FILTER_TYPE_INTEGER, "ip", {.integer = 0x1000}},
        {FILTER_CONTEXT, FILTER_TYPE_TEXT, "procname", {{.text = "worker"}, 16}},
    };

    *type = FILTER_TYPE_INTEGER;
    if (name->selectors.count)
        return sample_element(n, name, value);
    for (size_t index = 0; index < COUNT_OF(known); index++) {
        if (known[index].kind == name->kind && !strcmp(known[index].name, name->text)) {
            *type = known[index].type;
            *value = known[index].value;
            return FILTER_FOUND;
        }
    }
    return FILTER_ABSENT;
}

static inline unsigned evaluated_verdicts(const struct filter_node *tree)
{
    unsigned verdicts = 0;

    for (int n = 0; n < SAMPLE_COUNT; n++)
        verdicts |= filter_evaluate(tree, sample_lookup, &n) << n;
    return verdicts;
}
