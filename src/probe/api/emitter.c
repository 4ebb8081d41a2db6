/* Events that a program defines as it runs, from a signature: sillage_emitter_*(). */
#include "probe/api/signature.h"

#include <errno.h>
#include <sillage/emitter.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct sillage_emitter {
    struct sillage_site site;
    struct sillage_description description;
    struct signature signature;
    size_t value_count;
    char name[];
};

static const struct emitter_role {
    const char *uri;
    const char *suffix;
} roles[] = {
    [SILLAGE_ROLE_EVENT] = {NULL, ""},
    [SILLAGE_ROLE_SPAN_BEGIN] = {SILLAGE_URI_SPAN_BEGIN, "_begin"},
    [SILLAGE_ROLE_SPAN_END] = {SILLAGE_URI_SPAN_END, "_end"},
    [SILLAGE_ROLE_COUNTER] = {SILLAGE_URI_COUNTER, ""},
    [SILLAGE_ROLE_ASYNC_BEGIN] = {SILLAGE_URI_ASYNC_BEGIN, "_begin"},
    [SILLAGE_ROLE_ASYNC_END] = {SILLAGE_URI_ASYNC_END, "_end"},
    [SILLAGE_ROLE_FLOW] = {SILLAGE_URI_FLOW, "_flow"},
};

static bool is_event_name(const char *name)
{
    size_t provider = signature_identifier_length(name);

    if (!provider || name[provider] != ':')
        return false;
    const char *event = name + provider + 1;

    return *event && !event[signature_identifier_length(event)];
}

static const char *check_event(const char *name, enum sillage_level level, enum sillage_role role)
{
    if (!name || !is_event_name(name))
        return "An event's name is two identifiers around a colon, such as \"shop:order\".";
    if (strlen(name) > SILLAGE_MAX_NAME)
        return "An event's name has at most 255 characters.";
    if ((unsigned)level > SILLAGE_DEBUG)
        return "A level goes from 0 (emergency) to 14 (debug).";
    if ((unsigned)role >= sizeof roles / sizeof *roles)
        return "The role is not one of enum sillage_role.";
    if (*roles[role].suffix && strcmp(strrchr(name, '_') ?: "", roles[role].suffix) != 0)
        return "The events of a span are called NAME_begin and NAME_end, and a flow NAME_flow.";
    return NULL;
}

static const char *describe(struct sillage_emitter *emitter, const char *fields,
                            enum sillage_level level, enum sillage_role role)
{
    struct signature *signature = &emitter->signature;
    const char *problem = signature_parse(signature, fields ?: "");
    bool has_value = false, has_id = false;

    if (problem)
        return problem;
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct sillage_field *field = &signature->fields[i];
        const bool is_sequence = field->shape == SILLAGE_SHAPE_SEQUENCE;

        emitter->value_count += 1 + is_sequence;
        if (strcmp(field->name, "value") == 0)
            has_value = !is_sequence && field->type != SILLAGE_TYPE_STRING;
        if (strcmp(field->name, "id") == 0)
            has_id =
                is_sequence ? field->flags & SILLAGE_FIELD_TEXT : field->type != SILLAGE_TYPE_FLOAT;
    }
    if ((role == SILLAGE_ROLE_ASYNC_BEGIN || role == SILLAGE_ROLE_ASYNC_END) && !has_id)
        return "Each half of an asynchronous span needs an integer or a string called id.";
    if (role == SILLAGE_ROLE_FLOW && !has_id)
        return "A flow needs an integer or a string called id.";
    if (role == SILLAGE_ROLE_COUNTER && !has_value)
        return "A counter needs a number called value.";
    emitter->description = (struct sillage_description){
        .size = sizeof emitter->description,
        .level = level,
        .field_count = signature->field_count,
        .name = emitter->name,
        .fields = signature->fields,
        .model_uri = roles[role].uri,
    };
    emitter->site = (struct sillage_site)SILLAGE_SITE_INIT(&emitter->description);
    return NULL;
}

static const char *create(struct sillage_emitter **result, const char *name, const char *fields,
                          enum sillage_level level, enum sillage_role role)
{
    const char *problem = check_event(name, level, role);

    if (problem)
        return problem;
    struct sillage_emitter *emitter = calloc(1, sizeof *emitter + strlen(name) + 1);

    if (!emitter)
        return "There is not enough memory.";
    strcpy(emitter->name, name);
    problem = describe(emitter, fields, level, role);
    if (problem) {
        signature_free(&emitter->signature);
        free(emitter);
        return problem;
    }
    sillage_register((struct sillage_site *[]){&emitter->site}, 1);
    *result = emitter;
    return NULL;
}

struct sillage_emitter *sillage_emitter_create(const char *name, const char *fields,
                                               enum sillage_level level, enum sillage_role role,
                                               const char **problem)
{
    const int saved_errno = errno;
    struct sillage_emitter *emitter = NULL;
    const char *outcome = create(&emitter, name, fields, level, role);

    if (problem)
        *problem = outcome;
    errno = saved_errno;
    return emitter;
}

void sillage_emitter_destroy(struct sillage_emitter *emitter)
{
    const int saved_errno = errno;

    if (!emitter)
        return;
    sillage_unregister((struct sillage_site *[]){&emitter->site}, 1);
    signature_free(&emitter->signature);
    free(emitter);
    errno = saved_errno;
}

int sillage_emitter_enabled(struct sillage_emitter *emitter)
{
    return emitter && sillage_site_enabled(&emitter->site);
}

/* Other languages have one width of integer, and filters must see what the trace will hold. */
static union sillage_value fit(const struct sillage_field *field, union sillage_value value)
{
    const unsigned spare_bits = 64 - 8 * field->size;

    if (field->type == SILLAGE_TYPE_BOOL)
        value.u = value.u != 0;
    else if (field->type == SILLAGE_TYPE_UNSIGNED)
        value.u = value.u << spare_bits >> spare_bits;
    else if (field->type == SILLAGE_TYPE_SIGNED)
        value.i = (int64_t)(value.u << spare_bits) >> spare_bits;
    return value;
}

int sillage_emitter_emit(struct sillage_emitter *emitter, const union sillage_value *values,
                         size_t count)
{
    if (!emitter)
        return 0;
    if (count != emitter->value_count || (count && !values))
        return -1;
    if (!sillage_site_enabled(&emitter->site))
        return 0;

    union sillage_value fitted[count + 1];
    const struct sillage_field *field = emitter->signature.fields;

    for (size_t i = 0; i < count; i++, field++) {
        if (field->shape == SILLAGE_SHAPE_SEQUENCE) {
            memcpy(&fitted[i], &values[i], 2 * sizeof *values);
            i++;
        } else {
            fitted[i] = fit(field, values[i]);
        }
    }
    sillage_site_emit_from(&emitter->site, fitted, __builtin_return_address(0));
    return 0;
}
