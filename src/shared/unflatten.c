#include "shared/unflatten.h"

#include "base/alloc.h"

#include <string.h>

struct input {
    const char *at, *end;
};

static bool get(struct input *input, void *value, size_t size)
{
    if ((size_t)(input->end - input->at) < size)
        return false;
    memcpy(value, input->at, size);
    input->at += size;
    return true;
}

static bool get_string(struct input *input, const char **text)
{
    const char *nul = memchr(input->at, 0, input->end - input->at);

    if (!nul)
        return false;
    *text = input->at;
    input->at = nul + 1;
    return true;
}

static bool get_field(struct input *input, struct sillage_field *field,
                      struct sillage_enumerator **spare)
{
    struct flat_field flat;

    if (!get(input, &flat, sizeof flat))
        return false;
    *field = (struct sillage_field){.type = flat.type,
                                    .size = flat.size,
                                    .shape = flat.shape,
                                    .length_size = flat.length_size,
                                    .flags = flat.flags,
                                    .count = flat.count};
    if (!get_string(input, &field->name))
        return false;
    if (field_enumerator_count(field))
        field->enumerators = *spare;
    for (uint32_t i = 0; i < field_enumerator_count(field); i++) {
        struct sillage_enumerator enumerator;

        if (!get(input, &enumerator.first, 8) || !get(input, &enumerator.last, 8) ||
            !get_string(input, &enumerator.label))
            return false;
        *(*spare)++ = enumerator;
    }
    return true;
}

struct sillage_description *description_unflatten(const void *flat, size_t size)
{
    struct flat_description head;

    if (size < sizeof head)
        return NULL;
    memcpy(&head, flat, sizeof head);

    /* Each enumerator takes more than 16 bytes of the flat form. */
    const size_t most_enumerators = size / 16;
    AUTO_FREE struct sillage_description *description =
        allocate(1, sizeof *description + head.field_count * sizeof(struct sillage_field) +
                        most_enumerators * sizeof(struct sillage_enumerator) + size);
    struct sillage_field *fields = (struct sillage_field *)(description + 1);
    struct sillage_enumerator *spare = (struct sillage_enumerator *)(fields + head.field_count);
    char *copy = memcpy(spare + most_enumerators, flat, size);
    struct input input = {copy + sizeof head, copy + size};

    *description = (struct sillage_description){.size = sizeof *description,
                                                .level = head.level,
                                                .field_count = head.field_count,
                                                .fields = fields};
    if (!get_string(&input, &description->name) || !get_string(&input, &description->model_uri))
        return NULL;
    if (!*description->model_uri)
        description->model_uri = NULL;
    for (unsigned i = 0; i < head.field_count; i++) {
        if (!get_field(&input, &fields[i], &spare))
            return NULL;
    }
    return description_is_valid(description) ? TAKE(description) : NULL;
}
