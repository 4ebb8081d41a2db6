#include "probe/api/signature.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

static const struct field_type {
    const char *name;
    uint8_t type, size, flags, shape;
} field_types[] = {
    {"i8", SILLAGE_TYPE_SIGNED, 1, 0, SILLAGE_SHAPE_SINGLE},
    {"i16", SILLAGE_TYPE_SIGNED, 2, 0, SILLAGE_SHAPE_SINGLE},
    {"i32", SILLAGE_TYPE_SIGNED, 4, 0, SILLAGE_SHAPE_SINGLE},
    {"i64", SILLAGE_TYPE_SIGNED, 8, 0, SILLAGE_SHAPE_SINGLE},
    {"u8", SILLAGE_TYPE_UNSIGNED, 1, 0, SILLAGE_SHAPE_SINGLE},
    {"u16", SILLAGE_TYPE_UNSIGNED, 2, 0, SILLAGE_SHAPE_SINGLE},
    {"u32", SILLAGE_TYPE_UNSIGNED, 4, 0, SILLAGE_SHAPE_SINGLE},
    {"u64", SILLAGE_TYPE_UNSIGNED, 8, 0, SILLAGE_SHAPE_SINGLE},
    {"x8", SILLAGE_TYPE_UNSIGNED, 1, SILLAGE_FIELD_HEX, SILLAGE_SHAPE_SINGLE},
    {"x16", SILLAGE_TYPE_UNSIGNED, 2, SILLAGE_FIELD_HEX, SILLAGE_SHAPE_SINGLE},
    {"x32", SILLAGE_TYPE_UNSIGNED, 4, SILLAGE_FIELD_HEX, SILLAGE_SHAPE_SINGLE},
    {"x64", SILLAGE_TYPE_UNSIGNED, 8, SILLAGE_FIELD_HEX, SILLAGE_SHAPE_SINGLE},
    {"f32", SILLAGE_TYPE_FLOAT, 4, 0, SILLAGE_SHAPE_SINGLE},
    {"f64", SILLAGE_TYPE_FLOAT, 8, 0, SILLAGE_SHAPE_SINGLE},
    {"bool", SILLAGE_TYPE_BOOL, 1, 0, SILLAGE_SHAPE_SINGLE},
    {"string", SILLAGE_TYPE_STRING, 0, 0, SILLAGE_SHAPE_SINGLE},
    {"text", SILLAGE_TYPE_UNSIGNED, 1, SILLAGE_FIELD_TEXT, SILLAGE_SHAPE_SEQUENCE},
    {"bytes", SILLAGE_TYPE_UNSIGNED, 1, SILLAGE_FIELD_HEX, SILLAGE_SHAPE_SEQUENCE},
    {0},
};

struct signature_parser {
    struct signature *signature;
    const char *text;
    const char *at;
};

size_t signature_identifier_length(const char *text)
{
    return strspn(text, DIGITS) ? 0 : strspn(text, WORD_CHARACTERS);
}

static bool at_end(struct signature_parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    return !*parser->at;
}

static bool take(struct signature_parser *parser, const char *token)
{
    if (at_end(parser) || strncmp(parser->at, token, strlen(token)) != 0)
        return false;
    parser->at += strlen(token);
    return true;
}

/* A word lives at its own offset in `names`, which is a copy of the text. */
static const char *take_word(struct signature_parser *parser)
{
    size_t length = at_end(parser) ? 0 : signature_identifier_length(parser->at);
    char *word = parser->signature->names + (parser->at - parser->text);

    if (!length)
        return NULL;
    word[length] = '\0';
    parser->at += length;
    return word;
}

static bool take_number(struct signature_parser *parser, const struct sillage_field *field,
                        int64_t *number)
{
    const bool is_signed = field->type == SILLAGE_TYPE_SIGNED;
    const bool negative = is_signed && take(parser, "-");
    const uint64_t largest = (UINT64_MAX >> (64 - 8 * field->size + is_signed)) + negative;
    const int base = take(parser, "0x") ? 16 : 10;
    char *end;

    if (!strspn(parser->at, base == 16 ? DIGITS "abcdefABCDEF" : DIGITS))
        return false;
    errno = 0;
    uint64_t magnitude = strtoull(parser->at, &end, base);

    parser->at = end;
    *number = (int64_t)(negative ? -magnitude : magnitude);
    return !errno && magnitude <= largest;
}

static const char *parse_enumerators(struct signature_parser *parser, struct sillage_field *field)
{
    struct signature *signature = parser->signature;
    const bool is_signed = field->type == SILLAGE_TYPE_SIGNED;

    if (field->shape != SILLAGE_SHAPE_SINGLE ||
        (!is_signed && field->type != SILLAGE_TYPE_UNSIGNED))
        return "Only a single integer can have labels.";
    field->enumerators = signature->enumerators + signature->enumerator_count;
    for (bool more = true; !take(parser, "}"); more = take(parser, ",")) {
        struct sillage_enumerator label = {.label = take_word(parser)};

        if (!more || !label.label || !take(parser, "="))
            return "Labels are written as {idle = 0, failed = 100..199}.";
        bool fits = take_number(parser, field, &label.first);

        label.last = label.first;
        if (!fits || (take(parser, "..") && !take_number(parser, field, &label.last)))
            return "A label's value must be a number that fits the field's type.";
        if (is_signed ? label.first > label.last : (uint64_t)label.first > (uint64_t)label.last)
            return "A label's range must start with its lower end.";
        signature->enumerators[signature->enumerator_count++] = label;
        field->count++;
    }
    return NULL;
}

static const char *parse_field(struct signature_parser *parser)
{
    struct signature *signature = parser->signature;
    const char *name = take_word(parser);
    const char *type_name = name && take(parser, ":") ? take_word(parser) : NULL;
    const struct field_type *type = field_types;

    if (!type_name)
        return "A field is written as NAME: TYPE, such as \"id: u64\".";
    if (strlen(name) > SILLAGE_MAX_NAME)
        return "A field's name has at most 255 characters.";
    if (signature->field_count == SILLAGE_MAX_FIELDS)
        return "An event has at most 128 fields.";
    for (size_t i = 0; i < signature->field_count; i++) {
        if (strcmp(signature->fields[i].name, name) == 0)
            return "Two fields have the same name.";
    }
    while (type->name && strcmp(type->name, type_name) != 0)
        type++;
    if (!type->name)
        return "A field's type must be i8 to i64, u8 to u64, x8 to x64, f32, f64, bool, string, "
               "text or bytes.";

    struct sillage_field *field = &signature->fields[signature->field_count++];

    *field =
        (struct sillage_field){name, type->type, type->size, type->shape, .flags = type->flags};
    if (take(parser, "[")) {
        if (!take(parser, "]"))
            return "A sequence is written as TYPE[]; its length comes with each event.";
        if (field->shape != SILLAGE_SHAPE_SINGLE || field->type == SILLAGE_TYPE_STRING)
            return "Only numbers and booleans can form a sequence.";
        field->shape = SILLAGE_SHAPE_SEQUENCE;
    }
    if (field->shape == SILLAGE_SHAPE_SEQUENCE)
        field->length_size = 4;
    return take(parser, "{") ? parse_enumerators(parser, field) : NULL;
}

static size_t occurrences(const char *text, char character)
{
    size_t count = 0;

    for (; *text; text++)
        count += *text == character;
    return count;
}

const char *signature_parse(struct signature *signature, const char *text)
{
    struct signature_parser parser = {signature, text, text};

    *signature = (struct signature){
        .fields = calloc(occurrences(text, ':') + 1, sizeof *signature->fields),
        .enumerators = calloc(occurrences(text, '=') + 1, sizeof *signature->enumerators),
        .names = strdup(text),
    };
    if (!signature->fields || !signature->enumerators || !signature->names)
        return "There is not enough memory.";
    while (!at_end(&parser)) {
        const char *problem = parse_field(&parser);

        if (problem)
            return problem;
        if (!take(&parser, ",") && !at_end(&parser))
            return "Fields are separated by commas.";
    }
    return NULL;
}

void signature_free(struct signature *signature)
{
    free(signature->fields);
    free(signature->enumerators);
    free(signature->names);
}
