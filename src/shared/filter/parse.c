/* Parses a filter expression into the tree of syntax.h. */
#include "shared/filter/program.h"
#include "shared/filter/token.h"

/* As in LTTng, and unlike in C, the bitwise operators bind tighter than the comparisons. */
static const struct {
    const char *spelling;
    int strength; /* 0 for the unary ones, which bind tightest of all */
} operators[] = {
    [FILTER_NEGATE] = {"-", 0},       [FILTER_NOT] = {"!", 0},
    [FILTER_BIT_NOT] = {"~", 0},      [FILTER_SHIFT_LEFT] = {"<<", 8},
    [FILTER_SHIFT_RIGHT] = {">>", 8}, [FILTER_BIT_AND] = {"&", 7},
    [FILTER_BIT_XOR] = {"^", 6},      [FILTER_BIT_OR] = {"|", 5},
    [FILTER_LESS] = {"<", 4},         [FILTER_LESS_EQUAL] = {"<=", 4},
    [FILTER_GREATER] = {">", 4},      [FILTER_GREATER_EQUAL] = {">=", 4},
    [FILTER_EQUAL] = {"==", 3},       [FILTER_NOT_EQUAL] = {"!=", 3},
    [FILTER_AND] = {"&&", 2},         [FILTER_OR] = {"||", 1},
};

struct filter_parser {
    const char *text;
    struct filter_token token;
    size_t terms;
    size_t nesting; /* parentheses and unary operators around this point */
    size_t waiting; /* left operands whose right one includes this point */
};

const char *filter_spelling(enum filter_kind kind)
{
    return operators[kind].spelling;
}

void filter_node_free(struct filter_node *node)
{
    if (!node)
        return;
    filter_node_free(node->left);
    filter_node_free(node->right);
    VECTOR_FOR_EACH(selector, &node->selectors)
        free(selector->member);
    VECTOR_FREE(&node->selectors);
    free(node->text);
    free(node);
}

#define FAULT(parser, ...)                                                                       \
    filter_error((parser)->text, (parser)->token.start - (parser)->text, (parser)->token.length, \
                 __VA_ARGS__)

static struct error *advance(struct filter_parser *parser)
{
    return token_advance(parser->text, &parser->token);
}

static struct error *expected(const struct filter_parser *parser, const char *what)
{
    const struct filter_token *token = &parser->token;

    if (token_is(token, "="))
        return error_remedy(FAULT(parser, "a filter cannot assign"), "Compare with ==.");
    if (token_is(token, ":"))
        return FAULT(parser, "only the name of an application context has a colon");
    if (token->kind == TOKEN_SYMBOL && strchr("+-*/%", *token->start))
        return error_remedy(FAULT(parser, "arithmetic is not supported"),
                            "Filters compare, shift and mask. A wildcard goes inside quotes.");
    if (token_is(token, ".") && token->start[1])
        return error_remedy(FAULT(parser, "expected %s", what),
                            "If the shell has removed a `$ctx`, put the filter in single quotes.");
    return FAULT(parser, "expected %s", what);
}

static struct error *skip(struct filter_parser *parser, const char *spelling)
{
    if (token_is(&parser->token, spelling))
        return advance(parser);
    AUTO_FREE char *quoted = format_string("`%s`", spelling);
    return expected(parser, quoted);
}

/* Puts a node for the current token where `*tree` was, with that as its left operand. */
static struct error *add_node(struct filter_parser *parser, enum filter_kind kind,
                              struct filter_node **tree)
{
    struct filter_node *node = NEW(struct filter_node);

    *node = (struct filter_node){.kind = kind,
                                 .position = parser->token.start - parser->text,
                                 .length = parser->token.length,
                                 .left = *tree};
    *tree = node;
    if (++parser->terms > FILTER_MAX_TERMS)
        return FAULT(parser, "more than %d operands and operators", FILTER_MAX_TERMS);
    return NULL;
}

static struct error *take_identifier(struct filter_parser *parser, struct filter_node *node,
                                     char **name)
{
    if (parser->token.kind != TOKEN_NAME || *parser->token.start == '$')
        return FAULT(parser, "expected a name");
    *name = copy_bytes(parser->token.start, parser->token.length);
    node->length = parser->token.start + parser->token.length - parser->text - node->position;
    return advance(parser);
}

static struct error *parse_selectors(struct filter_parser *parser, struct filter_node *node)
{
    for (;;) {
        if (token_is(&parser->token, ".") || token_is(&parser->token, "->")) {
            TRY(advance(parser));
            TRY(take_identifier(parser, node, &VECTOR_ADD(&node->selectors)->member));
        } else if (token_is(&parser->token, "[")) {
            TRY(advance(parser));
            if (parser->token.kind != TOKEN_INTEGER)
                return FAULT(parser, "an index must be a constant integer, 0 or more");
            VECTOR_ADD(&node->selectors)->index = parser->token.integer;
            TRY(advance(parser));
            node->length = parser->token.start + 1 - parser->text - node->position;
            TRY(skip(parser, "]"));
        } else {
            return NULL;
        }
    }
}

static struct error *parse_name(struct filter_parser *parser, struct filter_node **tree)
{
    const enum filter_kind kind = token_is(&parser->token, "$ctx")   ? FILTER_CONTEXT
                                  : token_is(&parser->token, "$app") ? FILTER_APP_CONTEXT
                                                                     : FILTER_FIELD;

    if (kind == FILTER_FIELD && *parser->token.start == '$')
        return error_remedy(FAULT(parser, "unknown scope"),
                            "Write a field as its name alone, and a context as $ctx.NAME.");
    TRY(add_node(parser, kind, tree));
    struct filter_node *node = *tree;
    if (kind != FILTER_FIELD) {
        TRY(advance(parser));
        TRY(skip(parser, "."));
    }
    TRY(take_identifier(parser, node, &node->text));
    if (kind == FILTER_APP_CONTEXT) {
        AUTO_FREE char *provider = TAKE(node->text), *name = NULL;

        TRY(skip(parser, ":"));
        TRY(take_identifier(parser, node, &name));
        node->text = format_string("%s:%s", provider, name);
    }
    return parse_selectors(parser, node);
}

static struct error *parse_binary(struct filter_parser *parser, int weakest,
                                  struct filter_node **tree);

/* Zero if the token is none. */
static enum filter_kind find_operator(const struct filter_token *token, bool unary)
{
    for (enum filter_kind kind = FILTER_NEGATE; kind <= FILTER_OR; kind++)
        if (filter_is_unary(kind) == unary && token_is(token, operators[kind].spelling))
            return kind;
    return 0;
}

static struct error *parse_constant(struct filter_parser *parser, struct filter_node **tree)
{
    const struct filter_token *token = &parser->token;

    if (token->kind == TOKEN_INTEGER) {
        TRY(add_node(parser, FILTER_INTEGER, tree));
        (*tree)->integer = token->integer;
    } else if (token->kind == TOKEN_REAL) {
        TRY(add_node(parser, FILTER_REAL, tree));
        (*tree)->real = token->real;
    } else if (token->kind == TOKEN_STRING) {
        TRY(add_node(parser, FILTER_STRING, tree));
        (*tree)->text = token_string(token);
    } else {
        return expected(parser, "a field, a number or a string");
    }
    return advance(parser);
}

static struct error *parse_unary(struct filter_parser *parser, struct filter_node **tree)
{
    const enum filter_kind kind = find_operator(&parser->token, true);
    const bool is_group = token_is(&parser->token, "(");

    if (parser->nesting > FILTER_MAX_DEPTH || parser->waiting >= FILTER_MAX_DEPTH)
        return FAULT(parser, "nested more than %d deep", FILTER_MAX_DEPTH);
    if (parser->token.kind == TOKEN_NAME)
        return parse_name(parser, tree);
    if (!kind && !is_group && !token_is(&parser->token, "+"))
        return parse_constant(parser, tree);

    if (kind) {
        TRY(add_node(parser, kind, tree));
        tree = &(*tree)->left;
    }
    parser->nesting++;
    TRY(advance(parser));
    TRY(is_group ? parse_binary(parser, 1, tree) : parse_unary(parser, tree));
    parser->nesting--;
    return is_group ? skip(parser, ")") : NULL;
}

static struct error *parse_binary(struct filter_parser *parser, int weakest,
                                  struct filter_node **tree)
{
    TRY(parse_unary(parser, tree));
    for (;;) {
        const enum filter_kind kind = find_operator(&parser->token, false);
        const bool keeps_left = kind != FILTER_AND && kind != FILTER_OR;

        if (!kind || operators[kind].strength < weakest)
            return NULL;
        TRY(add_node(parser, kind, tree));
        TRY(advance(parser));
        parser->waiting += keeps_left;
        TRY(parse_binary(parser, operators[kind].strength + 1, &(*tree)->right));
        parser->waiting -= keeps_left;
    }
}

static struct error *type_fault(const char *text, const struct filter_node *node, unsigned left,
                                unsigned right)
{
    const unsigned numbers = 1 << FILTER_TYPE_INTEGER | 1 << FILTER_TYPE_REAL;
    const char *fault = "takes numbers, not strings";

    if (filter_is_bitwise(node->kind))
        fault = "takes only integers";
    else if (filter_is_comparison(node->kind) && (!(left & ~numbers) || !(right & ~numbers)))
        fault = "cannot compare a string with a number";
    else if (filter_is_equality(node->kind))
        fault = "cannot compare two patterns";
    else if (filter_is_comparison(node->kind))
        fault = "cannot order by a pattern with a * before its end";
    return filter_error(text, node->position, node->length, "`%s` %s", filter_spelling(node->kind),
                        fault);
}

static bool has_wildcard(const struct filter_node *node)
{
    for (const char *at = node->kind == FILTER_STRING ? node->text : ""; *at; at++) {
        if (*at == '*')
            return true;
        at += at[0] == '\\' && at[1];
    }
    return false;
}

/* Gives a bit for each type that the node could have, depending on the event. */
static struct error *check_types(const char *text, const struct filter_node *node, unsigned *types)
{
    unsigned left, right;

    if (!node->left) {
        *types = node->kind == FILTER_INTEGER  ? 1U << FILTER_TYPE_INTEGER
                 : node->kind == FILTER_REAL   ? 1U << FILTER_TYPE_REAL
                 : node->kind == FILTER_STRING ? 1U << filter_literal_type(node->text)
                                               : (1U << FILTER_TYPE_LITERAL) - 1;
        return NULL;
    }
    TRY(check_types(text, node->left, &left));
    right = left;
    if (node->right)
        TRY(check_types(text, node->right, &right));
    /* A pattern that only ends in a wildcard has the type of a plain string. */
    if (filter_is_equality(node->kind) && (left | right) & 1U << FILTER_TYPE_GLOB &&
        has_wildcard(node->left) && has_wildcard(node->right))
        return type_fault(text, node, left, right);
    *types = 0;
    for (int a = 0; a < FILTER_TYPE_ERROR; a++)
        for (int b = 0; b < FILTER_TYPE_ERROR; b++)
            if (left >> a & right >> b & 1)
                *types |= 1U << filter_result_type(node->kind, a, b);
    *types &= ~(1U << FILTER_TYPE_ERROR);
    return *types ? NULL : type_fault(text, node, left, right);
}

struct error *filter_parse(const char *text, struct filter_node **tree)
{
    struct filter_parser parser = {.text = text, .token.start = text};
    AUTO(filter_node_free) struct filter_node *root = NULL;
    unsigned types;

    if (strlen(text) > FILTER_MAX_TEXT)
        return error_remedy(error_new("Bad filter: it is longer than %d bytes", FILTER_MAX_TEXT),
                            "Divide it among several rules.");
    TRY(advance(&parser));
    TRY(parse_binary(&parser, 1, &root));
    if (parser.token.kind != TOKEN_END)
        return expected(&parser, "an operator");
    TRY(check_types(text, root, &types));
    if (root->kind == FILTER_STRING)
        return error_remedy(
            filter_error(text, root->position, root->length, "a string is not a condition"),
            "Compare it with a field, as in: name == \"value\"");
    *tree = TAKE(root);
    return NULL;
}
