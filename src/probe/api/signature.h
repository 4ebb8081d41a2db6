/* Reads the list of fields that sillage_emitter_create() takes. */
#pragma once

#include <sillage/event.h>

struct signature {
    struct sillage_field *fields;
    size_t field_count;
    struct sillage_enumerator *enumerators;
    size_t enumerator_count;
    char *names;
};

/* Returns NULL, or a constant sentence that names the mistake. Free the signature either way. */
const char *signature_parse(struct signature *signature, const char *text);
void signature_free(struct signature *signature);

/* The length of the identifier that `text` starts with, or 0. */
size_t signature_identifier_length(const char *text);
