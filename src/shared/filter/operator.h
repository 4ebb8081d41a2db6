/*
 * What the operators of the filter language mean. The probe's interpreter and the evaluator of
 * syntax trees both ask here, so a filter selects the same events wherever it runs.
 */
#pragma once

#include "base/glob.h"

#include <stdint.h>

/* The numbers are part of the compiled program's format. */
enum filter_kind {
    FILTER_INTEGER = 1,
    FILTER_REAL,
    FILTER_STRING,
    FILTER_FIELD,       /* name */
    FILTER_CONTEXT,     /* $ctx.name */
    FILTER_APP_CONTEXT, /* $app.provider:name */

    FILTER_NEGATE, /* the unary operators */
    FILTER_NOT,
    FILTER_BIT_NOT,

    FILTER_SHIFT_LEFT, /* the binary operators */
    FILTER_SHIFT_RIGHT,
    FILTER_BIT_AND,
    FILTER_BIT_XOR,
    FILTER_BIT_OR,
    FILTER_LESS,
    FILTER_LESS_EQUAL,
    FILTER_GREATER,
    FILTER_GREATER_EQUAL,
    FILTER_EQUAL,
    FILTER_NOT_EQUAL,
    FILTER_AND,
    FILTER_OR,
};

static inline bool filter_is_unary(unsigned kind)
{
    return kind >= FILTER_NEGATE && kind <= FILTER_BIT_NOT;
}

static inline bool filter_is_bitwise(unsigned kind)
{
    return kind >= FILTER_BIT_NOT && kind <= FILTER_BIT_OR;
}

static inline bool filter_is_comparison(unsigned kind)
{
    return kind >= FILTER_LESS && kind <= FILTER_NOT_EQUAL;
}

static inline bool filter_is_equality(unsigned kind)
{
    return kind == FILTER_EQUAL || kind == FILTER_NOT_EQUAL;
}

enum filter_type {
    FILTER_TYPE_INTEGER, /* of 64 bits with a sign, whatever the field was */
    FILTER_TYPE_REAL,
    FILTER_TYPE_TEXT,    /* of a field */
    FILTER_TYPE_LITERAL, /* in quotes, with no wildcard except at its end */
    FILTER_TYPE_GLOB,    /* in quotes, with a wildcard before its end */
    FILTER_TYPE_ERROR,
};

static inline enum filter_type filter_literal_type(const char *literal)
{
    for (; *literal; literal++) {
        if (literal[0] == '\\' && literal[1])
            literal++;
        else if (literal[0] == '*' && literal[1])
            return FILTER_TYPE_GLOB;
    }
    return FILTER_TYPE_LITERAL;
}

/* The type of an operator's result. A unary operator's operand is both `left` and `right`. */
static inline enum filter_type filter_result_type(unsigned kind, enum filter_type left,
                                                  enum filter_type right)
{
    const enum filter_type low = left < right ? left : right, high = left < right ? right : left;
    bool allowed = high <= FILTER_TYPE_REAL;

    if (filter_is_bitwise(kind))
        allowed = high == FILTER_TYPE_INTEGER;
    else if (filter_is_comparison(kind) && low >= FILTER_TYPE_TEXT)
        allowed = high < FILTER_TYPE_GLOB ||
                  (high == FILTER_TYPE_GLOB && low != high && filter_is_equality(kind));
    if (!allowed)
        return FILTER_TYPE_ERROR;
    return kind == FILTER_NEGATE ? left : FILTER_TYPE_INTEGER;
}

/* Its type is kept apart, since a linked filter knows it beforehand. */
struct filter_value {
    union {
        int64_t integer;
        double real;
        const char *text;
    };
    size_t limit; /* text ends at a NUL or after this many bytes */
};

static inline bool filter_truth(enum filter_type type, struct filter_value value)
{
    return type == FILTER_TYPE_REAL ? value.real != 0 : value.integer != 0;
}

/* Negative, zero or positive. A literal's final wildcard equals whatever the other has left. */
static inline int filter_text_order(struct filter_value left, bool left_is_literal,
                                    struct filter_value right, bool right_is_literal)
{
    for (size_t at_left = 0, at_right = 0;; at_left++, at_right++) {
        unsigned char a = at_left < left.limit ? left.text[at_left] : 0;
        unsigned char b = at_right < right.limit ? right.text[at_right] : 0;

        if ((left_is_literal && a == '*') || (right_is_literal && b == '*'))
            return 0;
        if (left_is_literal && a == '\\')
            a = left.text[++at_left];
        if (right_is_literal && b == '\\')
            b = right.text[++at_right];
        if (a != b || !a)
            return a - b;
    }
}

static inline bool filter_glob_matches(const char *pattern, struct filter_value value)
{
    size_t length = 0;

    while (length < value.limit && value.text[length])
        length++;
    return glob_matches(pattern, value.text, length);
}

static inline bool filter_compare(unsigned kind, enum filter_type left_type,
                                  struct filter_value left, enum filter_type right_type,
                                  struct filter_value right)
{
    int order;

    if (left_type == FILTER_TYPE_INTEGER && right_type == FILTER_TYPE_INTEGER) {
        order = (left.integer > right.integer) - (left.integer < right.integer);
    } else if (left_type <= FILTER_TYPE_REAL) {
        const double a = left_type == FILTER_TYPE_REAL ? left.real : (double)left.integer;
        const double b = right_type == FILTER_TYPE_REAL ? right.real : (double)right.integer;

        if (__builtin_isunordered(a, b))
            return kind == FILTER_NOT_EQUAL;
        order = (a > b) - (a < b);
    } else if (left_type == FILTER_TYPE_GLOB) {
        order = !filter_glob_matches(left.text, right);
    } else if (right_type == FILTER_TYPE_GLOB) {
        order = !filter_glob_matches(right.text, left);
    } else {
        order = filter_text_order(left, left_type == FILTER_TYPE_LITERAL, right,
                                  right_type == FILTER_TYPE_LITERAL);
    }

    switch (kind) {
    case FILTER_LESS:
        return order < 0;
    case FILTER_LESS_EQUAL:
        return order <= 0;
    case FILTER_GREATER:
        return order > 0;
    case FILTER_GREATER_EQUAL:
        return order >= 0;
    case FILTER_EQUAL:
        return order == 0;
    default:
        return order != 0;
    }
}

/*
 * Applies any operator but && and || to operands whose types it allows, and leaves the result in
 * `left`. False if the whole filter must fail.
 */
static inline bool filter_apply(unsigned kind, enum filter_type left_type,
                                struct filter_value *left, enum filter_type right_type,
                                struct filter_value right)
{
    const uint64_t a = left->integer, b = right.integer;

    switch (kind) {
    case FILTER_NEGATE:
        if (left_type == FILTER_TYPE_REAL)
            left->real = -left->real;
        else
            left->integer = -a;
        return true;
    case FILTER_NOT:
        left->integer = !filter_truth(left_type, *left);
        return true;
    case FILTER_BIT_NOT:
        left->integer = ~a;
        return true;
    case FILTER_SHIFT_LEFT:
        left->integer = a << b % 64;
        return b < 64;
    case FILTER_SHIFT_RIGHT:
        left->integer = a >> b % 64;
        return b < 64;
    case FILTER_BIT_AND:
        left->integer = a & b;
        return true;
    case FILTER_BIT_XOR:
        left->integer = a ^ b;
        return true;
    case FILTER_BIT_OR:
        left->integer = a | b;
        return true;
    default:
        left->integer = filter_compare(kind, left_type, *left, right_type, right);
        return true;
    }
}
