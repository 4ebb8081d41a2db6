#include "sources/choice/prototype.h"

#include "base/list.h"
#include "sources/choice/convention.h"
#include "sources/choice/pattern.h"

#include <sys/types.h>

#define TYPES_REMEDY                                                                          \
    "Write 'NAME(int count, string path) -> double'. The types are those of C's numbers, i8 " \
    "to i64, u8 to u64, f32, f64, bool, string, pointer, and anything with a star."

enum {
    ANY_SIZE = 0xff
};

/* A word with no kind, or of any size, leaves that to the other words: `unsigned long`. */
static const struct type_word {
    const char *word;
    enum call_value_kind kind;
    uint8_t size;
} type_words[] = {
    {"const", CALL_VALUE_NONE, ANY_SIZE},
    {"volatile", CALL_VALUE_NONE, ANY_SIZE},
    {"restrict", CALL_VALUE_NONE, ANY_SIZE},
    {"void", CALL_VALUE_NONE, 0},
    {"unsigned", CALL_VALUE_UNSIGNED, ANY_SIZE},
    {"signed", CALL_VALUE_SIGNED, ANY_SIZE},
    {"int", CALL_VALUE_SIGNED, ANY_SIZE},
    {"char", CALL_VALUE_SIGNED, 1},
    {"short", CALL_VALUE_SIGNED, 2},
    {"long", CALL_VALUE_SIGNED, sizeof(long)},
    {"float", CALL_VALUE_FLOAT, 4},
    {"double", CALL_VALUE_FLOAT, 8},
    {"f32", CALL_VALUE_FLOAT, 4},
    {"f64", CALL_VALUE_FLOAT, 8},
    {"bool", CALL_VALUE_BOOL, 1},
    {"string", CALL_VALUE_STRING, 8},
    {"pointer", CALL_VALUE_POINTER, 8},
    {"size_t", CALL_VALUE_UNSIGNED, sizeof(size_t)},
    {"uintptr_t", CALL_VALUE_UNSIGNED, sizeof(uintptr_t)},
    {"ssize_t", CALL_VALUE_SIGNED, sizeof(ssize_t)},
    {"off_t", CALL_VALUE_SIGNED, sizeof(off_t)},
    {"time_t", CALL_VALUE_SIGNED, sizeof(time_t)},
    {"pid_t", CALL_VALUE_SIGNED, sizeof(pid_t)},
    {"mode_t", CALL_VALUE_UNSIGNED, sizeof(mode_t)},
#define INTEGERS(bits)                                                                        \
    {"i" #bits, CALL_VALUE_SIGNED, (bits) / 8}, {"u" #bits, CALL_VALUE_UNSIGNED, (bits) / 8}, \
        {"int" #bits "_t", CALL_VALUE_SIGNED, (bits) / 8},                                    \
    {                                                                                         \
        "uint" #bits "_t", CALL_VALUE_UNSIGNED, (bits) / 8                                    \
    }
    INTEGERS(8),
    INTEGERS(16),
    INTEGERS(32),
    INTEGERS(64),
};

static const struct type_word *type_word(const char *word)
{
    for (size_t index = 0; index < COUNT_OF(type_words); index++) {
        if (strcmp(type_words[index].word, word) == 0)
            return &type_words[index];
    }
    return NULL;
}

static bool is_qualifier(const char *word)
{
    const struct type_word *known = type_word(word);

    return known && !known->kind && known->size;
}

static struct passed_type pointer_type(const char *text, const char *star)
{
    AUTO_FREE char *before = copy_bytes(text, star - text);
    AUTO_STRINGS string_vector words = {0};
    bool is_text = star == strrchr(text, '*');

    list_split(before, " \t", &words);
    VECTOR_FOR_EACH(word, &words)
        is_text &= is_qualifier(*word) || strcmp(*word, "char") == 0;
    return scalar_type(is_text && words.count ? CALL_VALUE_STRING : CALL_VALUE_POINTER, 8);
}

/* `*name` stays NULL if the text is a type alone. */
static struct error *parse_declaration(const char *text, struct passed_type *type, char **name)
{
    const char *star = strpbrk(text, "*&");
    AUTO_STRINGS string_vector words = {0};
    enum call_value_kind kind = CALL_VALUE_NONE;
    unsigned size = ANY_SIZE;

    list_split(star ?: text, " \t*&", &words);
    VECTOR_FOR_EACH(word, &words) {
        const struct type_word *known = type_word(*word);
        const bool is_last = word == words.items + words.count - 1;

        if (is_qualifier(*word))
            continue;
        if (is_last && (star || (kind && (!known || known->kind >= CALL_VALUE_POINTER))))
            *name = copy_string(*word);
        else if (!known)
            return error_new("\"%s\" is no type that is known", *word);
        else if (kind && (kind == CALL_VALUE_FLOAT) != (known->kind == CALL_VALUE_FLOAT))
            return error_new("\"%s\" can't be recorded", text);
        else
            kind = kind == CALL_VALUE_UNSIGNED ? kind : known->kind;
        if (!*name && known->size != ANY_SIZE)
            size = known->size;
    }
    if (!star && !kind && size)
        return error_new("A type is missing");
    *type = star ? pointer_type(text, star) : scalar_type(kind, size == ANY_SIZE ? 4 : size);
    return NULL;
}

static struct error *parse_arguments(const char *text, struct call_signature *signature)
{
    AUTO_STRINGS string_vector items = {0};
    struct argument_places places = {0};

    if (text[strspn(text, " \t")])
        function_list_split(text, &items);
    if (items.count > MOST_CALL_ARGUMENTS)
        return error_new("It has more than %d arguments", MOST_CALL_ARGUMENTS);
    for (size_t index = 0; index < items.count && strcmp(items.items[index], "...") != 0; index++) {
        AUTO_FREE char *name = NULL;
        struct passed_type type;

        TRY(parse_declaration(items.items[index], &type, &name));
        if (!type.kind && items.count > 1)
            return error_new("An argument can't be void");
        signature_add_argument(signature, place_argument(&places, &type), name, index + 1);
    }
    return NULL;
}

static struct error *parse_result(const char *text, size_t length, struct call_signature *signature)
{
    AUTO_FREE char *declaration = copy_bytes(text, length);
    AUTO_FREE char *name = NULL;
    struct passed_type type;

    TRY(parse_declaration(declaration, &type, &name));
    if (name)
        return error_new("\"%s\" follows the type of the result", name);
    signature_set_result(signature, &type);
    return NULL;
}

/* In a declaration in C, the result's type comes before the name, and has the stars. */
static const char *start_of_name(const char *text, const char *end)
{
    while (end > text && end[-1] == ' ')
        end--;

    const char *space = memrchr(text, ' ', end - text);
    if (!space || memmem(text, end - text, "operator", strlen("operator")))
        return text;
    return space + 1 + (space[strspn(space, " *")] == '(' ? 0 : strspn(space + 1, "*"));
}

static struct error *parse(const char *text, char **pattern, struct call_signature *signature)
{
    const char *close = strrchr(text, ')'), *open = close;

    for (int depth = 1; open && depth;) {
        open = open > text ? open - 1 : NULL;
        depth += open ? (*open == ')') - (*open == '(') : 0;
    }
    if (!open)
        return error_new("Its parentheses do not pair");

    AUTO_FREE char *arguments = copy_bytes(open + 1, close - open - 1);
    const char *rest = close + 1 + strspn(close + 1, " \t;");
    const char *name = *rest ? text : start_of_name(text, open);

    TRY(parse_arguments(arguments, signature));
    if (strncmp(rest, "->", 2) == 0)
        TRY(parse_result(rest + 2, strlen(rest + 2), signature));
    else if (*rest)
        return error_new("\"%s\" follows the arguments, where \"->\" and a type may", rest);
    else if (name > text)
        TRY(parse_result(text, name - text, signature));
    *pattern = copy_bytes(name, open - name);
    return NULL;
}

struct error *prototype_parse(const char *text, char **pattern, struct call_signature *signature)
{
    return error_remedy(error_prefix(parse(text + strspn(text, " \t"), pattern, signature),
                                     "The signature \"%s\" is not understood", text),
                        TYPES_REMEDY);
}
