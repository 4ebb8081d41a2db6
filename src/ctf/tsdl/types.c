#include "ctf/tsdl/types.h"

#include "base/buffer.h"
#include "base/starts_with.h"

#include <search.h>

enum {
    MOST_ALIGNMENT = 1 << 24,
    MOST_NAME_WORDS = 16,
};

/* One of the words that an attribute may be set to. A NULL word ends a table. */
struct keyword {
    const char *word;
    unsigned value;
};

static const struct type placeholder = {.alignment = 1, .bits = 1, .base = 10};

/* Members and labels both start with their name. */
static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void tsdl_open_block(struct tsdl_parser *parser)
{
    lexer_expect(&parser->lexer, "{");
    if (++parser->depth > MOST_NESTING)
        lexer_fail(&parser->lexer, "types are nested more than %d deep", MOST_NESTING);
}

bool tsdl_block_continues(struct tsdl_parser *parser)
{
    if (lexer_until(&parser->lexer, "}"))
        return true;
    tdestroy(TAKE(parser->names[parser->depth]), leave_to_pool);
    parser->depth--;
    return false;
}

/* `family` keeps the names of structs, variants and enumerations apart, as C does. */
static void define(struct tsdl_parser *parser, const char *family, const char *name,
                   const struct type *type)
{
    struct member *entry = POOL_NEW(parser->lexer.pool, struct member);

    entry->name = pool_adopt(parser->lexer.pool, format_string("%s%s", family, name));
    (*(struct member **)tsearch(entry, &parser->names[parser->depth], compare_names))->type = type;
}

static const struct type *look_up(struct tsdl_parser *parser, const char *family, const char *name)
{
    AUTO_FREE char *key = format_string("%s%s", family, name);

    for (int depth = parser->depth; depth >= 0; depth--) {
        struct member **found = tfind(&key, &parser->names[depth], compare_names);

        if (found)
            return (*found)->type;
    }
    lexer_fail(&parser->lexer, "the type `%s` is not declared", key);
    return &placeholder;
}

static struct type *new_type(struct tsdl_parser *parser, struct type model)
{
    struct type *type = POOL_NEW(parser->lexer.pool, struct type);

    *type = model;
    return type;
}

struct env_entry tsdl_value(struct tsdl_parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer->token.kind == TOKEN_STRING)
        return (struct env_entry){.text = lexer_take_string(lexer)};
    if (lexer->token.kind == TOKEN_WORD)
        return (struct env_entry){.text = lexer_take_path(lexer)};
    return (struct env_entry){.integer = (int64_t)lexer_take_number(lexer)};
}

static unsigned take_keyword(struct tsdl_parser *parser, const char *what,
                             const struct keyword *keywords)
{
    struct env_entry value = tsdl_value(parser);
    AUTO_FREE char *word =
        value.text ? copy_string(value.text) : format_string("%lld", (long long)value.integer);

    for (const struct keyword *keyword = keywords; keyword->word; keyword++) {
        if (strcasecmp(keyword->word, word) == 0)
            return keyword->value;
    }
    lexer_fail(&parser->lexer, "`%s` is not %s", word, what);
    return keywords->value;
}

enum byte_order tsdl_byte_order(struct tsdl_parser *parser)
{
    static const struct keyword orders[] = {{"native", ORDER_OF_TRACE},
                                            {"le", ORDER_LITTLE},
                                            {"be", ORDER_BIG},
                                            {"network", ORDER_BIG},
                                            {0}};

    return take_keyword(parser, "a byte order", orders);
}

static unsigned take_alignment(struct lexer *lexer)
{
    uint64_t bits = lexer_take_number(lexer);

    if (bits && bits <= MOST_ALIGNMENT && !(bits & (bits - 1)))
        return bits;
    lexer_fail(lexer, "an alignment must be a power of two, up to %d", MOST_ALIGNMENT);
    return 1;
}

static unsigned take_bits(struct lexer *lexer)
{
    uint64_t bits = lexer_take_number(lexer);

    if (bits >= 1 && bits <= 64)
        return bits;
    lexer_fail(lexer, "a size must be from 1 to 64 bits");
    return 1;
}

static const char *take_clock_name(struct tsdl_parser *parser)
{
    const char *path = tsdl_value(parser).text ?: "";
    const char *first_dot = strchr(path, '.'), *last_dot = strrchr(path, '.');

    if (strncmp(path, "clock.", 6) != 0 || first_dot == last_dot)
        return NULL;
    return pool_adopt(parser->lexer.pool, copy_bytes(first_dot + 1, last_dot - first_dot - 1));
}

static void parse_attribute(struct tsdl_parser *parser, struct type *type, unsigned *exponent_bits)
{
    static const struct keyword truths[] = {{"false", 0}, {"0", 0}, {"true", 1}, {"1", 1}, {0}};
    static const struct keyword encodings[] = {
        {"none", 0}, {"utf8", 1}, {"utf-8", 1}, {"ascii", 1}, {0}};
    static const struct keyword bases[] = {
        {"10", 10}, {"decimal", 10},     {"dec", 10}, {"d", 10}, {"i", 10}, {"u", 10},
        {"16", 16}, {"hexadecimal", 16}, {"hex", 16}, {"x", 16}, {"p", 16}, {"8", 8},
        {"o", 8},   {"octal", 8},        {"oct", 8},  {"2", 2},  {"b", 2},  {"binary", 2},
        {0}};
    struct lexer *lexer = &parser->lexer;
    const char *name = lexer_take_word(lexer);

    lexer_expect(lexer, "=");
    if (strcmp(name, "size") == 0 || strcmp(name, "mant_dig") == 0)
        type->bits = take_bits(lexer);
    else if (strcmp(name, "exp_dig") == 0)
        *exponent_bits = take_bits(lexer);
    else if (strcmp(name, "align") == 0)
        type->alignment = take_alignment(lexer);
    else if (strcmp(name, "signed") == 0)
        type->is_signed = take_keyword(parser, "true or false", truths);
    else if (strcmp(name, "byte_order") == 0)
        type->byte_order = tsdl_byte_order(parser);
    else if (strcmp(name, "base") == 0)
        type->base = take_keyword(parser, "a base", bases);
    else if (strcmp(name, "encoding") == 0)
        type->is_character = take_keyword(parser, "an encoding", encodings);
    else if (strcmp(name, "map") == 0)
        type->clock = take_clock_name(parser);
    else
        tsdl_value(parser);
    lexer_expect(lexer, ";");
}

static const struct type *parse_scalar(struct tsdl_parser *parser, enum type_kind kind)
{
    struct type type = {.kind = kind, .base = 10};
    unsigned exponent_bits = 0;

    if (kind != TYPE_STRING || lexer_sees(&parser->lexer, "{")) {
        tsdl_open_block(parser);
        while (tsdl_block_continues(parser))
            parse_attribute(parser, &type, &exponent_bits);
    }
    if (kind == TYPE_STRING)
        return new_type(parser, (struct type){.kind = TYPE_STRING, .alignment = 8});
    if (kind == TYPE_REAL) {
        if (!(type.bits == 24 && exponent_bits == 8) && !(type.bits == 53 && exponent_bits == 11))
            lexer_fail(&parser->lexer, "only 32-bit and 64-bit IEEE 754 numbers are supported");
        type = (struct type){.kind = TYPE_REAL,
                             .bits = type.bits + exponent_bits,
                             .alignment = type.alignment,
                             .byte_order = type.byte_order};
    }
    if (!type.bits)
        lexer_fail(&parser->lexer, "an integer has no size");
    type.alignment = type.alignment ?: type.bits % 8 ? 1 : 8;
    return new_type(parser, type);
}

static const char *optional_name(struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_WORD ? lexer_take_word(lexer) : NULL;
}

struct growing_label {
    const char *name;
    VECTOR(struct label_range) ranges;
};

/* A name that comes again adds a range to its first label. */
static void parse_labels(struct tsdl_parser *parser, struct type *type)
{
    struct lexer *lexer = &parser->lexer;
    VECTOR(struct growing_label *) found = {0};
    void *by_name = NULL;
    uint64_t next = 0;

    lexer_expect(lexer, "{");
    while (lexer_until(lexer, "}")) {
        struct growing_label *label = POOL_NEW(lexer->pool, struct growing_label);
        struct label_range range = {next, next};

        label->name = optional_name(lexer) ?: lexer_take_string(lexer);
        if (lexer_accept(lexer, "=")) {
            range.first = lexer_take_number(lexer);
            range.last = lexer_accept(lexer, "...") ? lexer_take_number(lexer) : range.first;
        }
        next = range.last + 1;
        label = *(struct growing_label **)tsearch(label, &by_name, compare_names);
        if (!label->ranges.count)
            *VECTOR_ADD(&found) = label;
        *VECTOR_ADD(&label->ranges) = range;
        if (!lexer_sees(lexer, "}"))
            lexer_expect(lexer, ",");
    }

    struct label *labels = pool_adopt(lexer->pool, allocate(found.count + 1, sizeof *labels));
    for (size_t i = 0; i < found.count; i++) {
        const struct growing_label *label = found.items[i];

        labels[i] = (struct label){label->name, pool_adopt(lexer->pool, label->ranges.items),
                                   label->ranges.count};
    }
    type->labels = labels;
    type->label_count = found.count;
    tdestroy(by_name, leave_to_pool);
    VECTOR_FREE(&found);
}

static const struct type *parse_enumeration(struct tsdl_parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    const char *name = optional_name(lexer);
    bool has_container = lexer_accept(lexer, ":");

    if (name && !has_container && !lexer_sees(lexer, "{"))
        return look_up(parser, "enum ", name);
    if (lexer_sees(lexer, "enum"))
        lexer_fail_expecting(lexer, "an integer type");

    struct type *type =
        new_type(parser, *(has_container ? tsdl_type(parser) : look_up(parser, "", "int")));
    if (type->kind != TYPE_INTEGER)
        lexer_fail(lexer, "an enumeration must be based on an integer");
    parse_labels(parser, type);
    if (name)
        define(parser, "enum ", name, type);
    return type;
}

static void contain(struct tsdl_parser *parser, struct type *outer, const struct type *inner)
{
    /* A variant is aligned as the option that it holds. */
    if (outer->kind != TYPE_VARIANT && inner->alignment > outer->alignment)
        outer->alignment = inner->alignment;
    if (inner->depth >= outer->depth)
        outer->depth = inner->depth + 1;
    if (outer->depth > MOST_NESTING)
        lexer_fail(&parser->lexer, "types are nested more than %d deep", MOST_NESTING);
}

/* A name may be written with an underscore before it, to keep it from being a keyword. */
static const char *without_underscore(const char *name)
{
    return name + (*name == '_');
}

static const struct field_path *take_field_path(struct lexer *lexer)
{
    static const char *const prefixes[ROOT_COUNT] = {
        "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
        "stream.event.context.", "event.context.",         "event.fields.",
    };

    struct field_path *path = POOL_NEW(lexer->pool, struct field_path);
    const char *text = path->text = lexer_take_path(lexer);
    VECTOR(const char *) names = {0};

    while (path->root < ROOT_COUNT && !starts_with(text, prefixes[path->root]))
        path->root++;
    if (path->root < ROOT_COUNT)
        text += strlen(prefixes[path->root]);
    else if (starts_with(text, "env."))
        path->env_name = text + strlen("env.");
    for (char *rest = pool_adopt(lexer->pool, copy_string(text)); rest;)
        *VECTOR_ADD(&names) = without_underscore(strsep(&rest, "."));
    *VECTOR_ADD(&names) = NULL;
    path->names = pool_adopt(lexer->pool, names.items);
    return path;
}

/* Reads any `[LENGTH]`s, of which the first is the outermost. */
static const struct type *parse_dimensions(struct tsdl_parser *parser, const struct type *base,
                                           unsigned count)
{
    struct lexer *lexer = &parser->lexer;

    if (count > MOST_NESTING || !lexer_accept(lexer, "["))
        return base;

    struct type *array = new_type(parser, (struct type){.kind = TYPE_ARRAY, .member_count = 1});
    struct member *element = POOL_NEW(lexer->pool, struct member);
    if (lexer->token.kind == TOKEN_WORD)
        array->reference = take_field_path(lexer);
    else
        array->length = lexer_take_number(lexer);
    lexer_expect(lexer, "]");
    *element = (struct member){"", .type = parse_dimensions(parser, base, count + 1)};
    array->members = element;
    contain(parser, array, element->type);
    return array;
}

static bool word_is_last(const struct lexer *lexer)
{
    struct lexer ahead = *lexer;

    lexer_advance(&ahead);
    error_free(ahead.error);
    return ahead.token.kind != TOKEN_WORD && !lexer_sees(&ahead, "*");
}

/* An alias may have several words, as `unsigned long *` has; a field's name may follow them. */
static char *take_alias_name(struct lexer *lexer, bool name_follows)
{
    struct buffer name = {0};

    for (int count = 0; count < MOST_NAME_WORDS; count++) {
        if (lexer->token.kind != TOKEN_WORD && !lexer_sees(lexer, "*"))
            break;
        if (count && name_follows && lexer->token.kind == TOKEN_WORD && word_is_last(lexer))
            break;
        buffer_printf(&name, "%s%.*s", count ? " " : "", (int)lexer->token.length,
                      lexer->token.text);
        lexer_advance(lexer);
    }
    if (!name.size)
        lexer_fail_expecting(lexer, "a type");
    return name.data ?: copy_string("");
}

static const struct type *parse_specifier(struct tsdl_parser *parser, bool name_follows);

static struct member parse_declarator(struct tsdl_parser *parser, const struct type *base)
{
    const char *name = lexer_take_word(&parser->lexer);

    return (struct member){name, .type = parse_dimensions(parser, base, 0)};
}

/* CTF 1.8 gives a field its role by its name. */
static enum field_role role_named(const char *name)
{
    static const char *const names[] = {
        [ROLE_MAGIC] = "magic",
        [ROLE_STREAM_CLASS] = "stream_id",
        [ROLE_STREAM_INSTANCE] = "stream_instance_id",
        [ROLE_PACKET_BITS] = "packet_size",
        [ROLE_CONTENT_BITS] = "content_size",
        [ROLE_PACKET_BEGIN] = "timestamp_begin",
        [ROLE_PACKET_END] = "timestamp_end",
        [ROLE_DISCARDED] = "events_discarded",
        [ROLE_SEQUENCE] = "packet_seq_num",
        [ROLE_EVENT_ID] = "id",
        [ROLE_TIMESTAMP] = "timestamp",
        [ROLE_WAIT_BEGAN] = "wait_began",
    };

    for (enum field_role role = ROLE_MAGIC; role < COUNT_OF(names); role++) {
        if (strcmp(names[role], name) == 0)
            return role;
    }
    return ROLE_NONE;
}

static void parse_members(struct tsdl_parser *parser, struct type *type)
{
    struct lexer *lexer = &parser->lexer;
    VECTOR(struct member) members = {0};

    tsdl_open_block(parser);
    while (tsdl_block_continues(parser)) {
        if (!tsdl_accept_alias(parser)) {
            const struct type *base = parse_specifier(parser, true);

            for (bool more = !lexer_sees(lexer, ";"); more; more = lexer_accept(lexer, ",")) {
                struct member member = parse_declarator(parser, base);

                /* Tracers differ on whether a label repeats its option's leading underscore. */
                member.label = member.name;
                member.name = without_underscore(member.name);
                member.role = role_named(member.name);
                contain(parser, type, member.type);
                *VECTOR_ADD(&members) = member;
            }
        }
        lexer_expect(lexer, ";");
    }
    type->members = pool_adopt(lexer->pool, members.items);
    type->member_count = members.count;
}

static const struct type *parse_compound(struct tsdl_parser *parser, enum type_kind kind)
{
    struct lexer *lexer = &parser->lexer;
    const char *family = kind == TYPE_STRUCT ? "struct " : "variant ";
    const char *name = optional_name(lexer);
    const struct field_path *tag = NULL;

    if (kind == TYPE_VARIANT && lexer_accept(lexer, "<")) {
        tag = take_field_path(lexer);
        lexer_expect(lexer, ">");
    }

    struct type *type = new_type(parser, (struct type){.kind = kind, .alignment = 1});
    if (name && !lexer_sees(lexer, "{")) {
        *type = *look_up(parser, family, name);
    } else {
        parse_members(parser, type);
        if (name)
            define(parser, family, name, type);
    }
    type->reference = tag ?: type->reference;
    if (kind == TYPE_STRUCT && lexer_accept(lexer, "align")) {
        lexer_expect(lexer, "(");
        unsigned alignment = take_alignment(lexer);
        lexer_expect(lexer, ")");
        if (alignment > type->alignment)
            type->alignment = alignment;
    }
    return type;
}

static const struct type *parse_specifier(struct tsdl_parser *parser, bool name_follows)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer_accept(lexer, "integer"))
        return parse_scalar(parser, TYPE_INTEGER);
    if (lexer_accept(lexer, "floating_point"))
        return parse_scalar(parser, TYPE_REAL);
    if (lexer_accept(lexer, "string"))
        return parse_scalar(parser, TYPE_STRING);
    if (lexer_accept(lexer, "enum"))
        return parse_enumeration(parser);
    if (lexer_accept(lexer, "struct"))
        return parse_compound(parser, TYPE_STRUCT);
    if (lexer_accept(lexer, "variant"))
        return parse_compound(parser, TYPE_VARIANT);

    AUTO_FREE char *name = take_alias_name(lexer, name_follows);
    return look_up(parser, "", name);
}

const struct type *tsdl_type(struct tsdl_parser *parser)
{
    return parse_specifier(parser, false);
}

bool tsdl_accept_alias(struct tsdl_parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer_accept(lexer, "typealias")) {
        const struct type *type = parse_dimensions(parser, tsdl_type(parser), 0);

        lexer_expect(lexer, ":=");
        AUTO_FREE char *name = take_alias_name(lexer, false);
        /* As in babeltrace2, a pointer is shown in hexadecimal. */
        if (type->kind == TYPE_INTEGER && strchr(name, '*')) {
            struct type *pointer = new_type(parser, *type);

            pointer->base = 16;
            type = pointer;
        }
        define(parser, "", name, type);
        return true;
    }
    if (!lexer_accept(lexer, "typedef"))
        return false;

    const struct type *base = parse_specifier(parser, true);
    do {
        struct member alias = parse_declarator(parser, base);

        define(parser, "", alias.name, alias.type);
    } while (lexer_accept(lexer, ","));
    return true;
}
