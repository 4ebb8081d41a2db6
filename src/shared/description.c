#include "shared/description.h"

#include "base/hash.h"

static bool is_name(const char *name)
{
    return name && *name && strnlen(name, SILLAGE_MAX_NAME + 1) <= SILLAGE_MAX_NAME;
}

static bool is_integer_size(unsigned size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool type_is_valid(const struct sillage_field *field)
{
    switch (field->type) {
    case SILLAGE_TYPE_UNSIGNED:
    case SILLAGE_TYPE_SIGNED:
        return is_integer_size(field->size);
    case SILLAGE_TYPE_FLOAT:
        return field->size == 4 || field->size == 8;
    case SILLAGE_TYPE_BOOL:
        return field->size == 1;
    case SILLAGE_TYPE_STRING:
        return field->shape == SILLAGE_SHAPE_SINGLE;
    default:
        return false;
    }
}

static bool field_is_valid(const struct sillage_field *field)
{
    const uint32_t enumerators = field_enumerator_count(field);

    if (!is_name(field->name) || !type_is_valid(field) || field->shape > SILLAGE_SHAPE_SEQUENCE ||
        (field->shape == SILLAGE_SHAPE_SEQUENCE && !is_integer_size(field->length_size)) ||
        (enumerators && !field->enumerators) || enumerators > DESCRIPTION_MAX_SIZE / 16)
        return false;
    for (uint32_t i = 0; i < enumerators; i++) {
        if (!field->enumerators[i].label)
            return false;
    }
    return true;
}

bool description_is_valid(const struct sillage_description *description)
{
    if (!description || description->size < sizeof *description || !is_name(description->name) ||
        description->field_count > SILLAGE_MAX_FIELDS ||
        (description->field_count && !description->fields))
        return false;
    for (unsigned i = 0; i < description->field_count; i++) {
        if (!field_is_valid(&description->fields[i]))
            return false;
    }
    return true;
}

struct flattening {
    char *out;
    uint64_t size, hash;
};

static void put(struct flattening *flat, const void *bytes, size_t size)
{
    if (flat->out)
        memcpy(flat->out + flat->size, bytes, size);
    flat->size += size;
    flat->hash = hash_pair(flat->hash, hash_bytes(bytes, size));
}

static void put_string(struct flattening *flat, const char *text)
{
    put(flat, text, strlen(text) + 1);
}

struct flat_description description_flatten(const struct sillage_description *description,
                                            unsigned context_count, char *out)
{
    struct flattening flat = {out, sizeof(struct flat_description),
                              hash_pair(description->level, context_count)};

    put_string(&flat, description->name);
    put_string(&flat, description->model_uri ?: "");
    for (unsigned i = 0; i < description->field_count; i++) {
        const struct sillage_field *field = &description->fields[i];
        const struct flat_field head = {field->type,        field->size,  field->shape,
                                        field->length_size, field->flags, field->count};

        put(&flat, &head, sizeof head);
        put_string(&flat, field->name);
        for (uint32_t e = 0; e < field_enumerator_count(field); e++) {
            const struct sillage_enumerator *enumerator = &field->enumerators[e];

            put(&flat, (int64_t[]){enumerator->first, enumerator->last}, 2 * sizeof(int64_t));
            put_string(&flat, enumerator->label);
        }
    }

    const struct flat_description head = {
        flat.hash, flat.size < UINT32_MAX ? (uint32_t)flat.size : UINT32_MAX, description->level,
        (uint8_t)description->field_count, (uint8_t)context_count};
    if (out)
        memcpy(out, &head, sizeof head);
    return head;
}
