/* A filter expression as a tree, for those who translate it or evaluate it on a stored trace. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "shared/filter/operator.h"

/* What follows a name: `.member`, or `[index]` if `member` is NULL. */
struct filter_selector {
    char *member;
    uint64_t index;
};

struct filter_node {
    enum filter_kind kind;
    size_t position, length;          /* of the operand or the operator in the text, in bytes */
    struct filter_node *left, *right; /* a unary operator has only `left` */
    int64_t integer;                  /* never with a sign: -1 is FILTER_NEGATE of 1 */
    double real;
    /* A string as glob_matches() takes it, or a name without its `$ctx.` or `$app.`. */
    char *text;
    VECTOR(struct filter_selector) selectors;
};

/* Also refuses what is wrong whatever the event, such as a string compared with a number. */
MUST_CHECK struct error *filter_parse(const char *text, struct filter_node **tree);
void filter_node_free(struct filter_node *node);
DEFINE_CLEANUP(struct filter_node *, filter_node_free)

/* How an operator is written. */
const char *filter_spelling(enum filter_kind kind);
/* An error that quotes the filter, with carets under `length` bytes from `position`. */
MUST_CHECK struct error *filter_error(const char *text, size_t position, size_t length,
                                      const char *format, ...)
    __attribute__((format(printf, 4, 5), returns_nonnull));

enum filter_lookup_result {
    FILTER_FOUND,
    FILTER_PAST_END, /* a sequence is too short: the filter fails if it gets as far as this */
    FILTER_ABSENT,   /* the event has no such number or text: the filter fails in any case */
};

/* Finds a field or context. The type, needed for FILTER_PAST_END too, is INTEGER, REAL or TEXT. */
typedef enum filter_lookup_result filter_lookup(void *event, const struct filter_node *name,
                                                enum filter_type *type, struct filter_value *value);

/* Gives the verdict that a rule with this filter would give. Threads may share the tree. */
bool filter_evaluate(const struct filter_node *tree, filter_lookup *lookup, void *event);
