/* Evaluates a filter's tree on an event of a stored trace. */
#include "shared/filter/syntax.h"

struct outcome {
    enum filter_type type; /* an error here fails the filter, even on a side that is not needed */
    struct filter_value value;
    bool failed; /* matters only if the value is needed */
};

static struct outcome evaluate_operand(const struct filter_node *node, filter_lookup *lookup,
                                       void *event)
{
    struct outcome outcome = {.type = FILTER_TYPE_INTEGER, .value.integer = node->integer};

    if (node->kind == FILTER_REAL) {
        outcome.type = FILTER_TYPE_REAL;
        outcome.value.real = node->real;
    } else if (node->kind == FILTER_STRING) {
        outcome.type = filter_literal_type(node->text);
        outcome.value = (struct filter_value){.text = node->text, .limit = SIZE_MAX};
    } else if (node->kind != FILTER_INTEGER) {
        const enum filter_lookup_result result =
            node->kind == FILTER_APP_CONTEXT ? FILTER_ABSENT
                                             : lookup(event, node, &outcome.type, &outcome.value);

        outcome.failed = result != FILTER_FOUND;
        if (result == FILTER_ABSENT)
            outcome.type = FILTER_TYPE_ERROR;
    }
    return outcome;
}

static struct outcome evaluate(const struct filter_node *node, filter_lookup *lookup, void *event)
{
    if (!node->left)
        return evaluate_operand(node, lookup, event);

    const struct outcome left = evaluate(node->left, lookup, event);
    const struct outcome right = node->right ? evaluate(node->right, lookup, event) : left;
    struct outcome result = {filter_result_type(node->kind, left.type, right.type), left.value,
                             left.failed};

    if (result.type == FILTER_TYPE_ERROR || result.failed)
        return result;
    if (node->kind == FILTER_AND || node->kind == FILTER_OR) {
        const bool left_decides = filter_truth(left.type, left.value) == (node->kind == FILTER_OR);
        const struct outcome *decider = left_decides ? &left : &right;

        result.failed = decider->failed;
        result.value.integer = filter_truth(decider->type, decider->value);
    } else {
        result.failed = right.failed || !filter_apply(node->kind, left.type, &result.value,
                                                      right.type, right.value);
    }
    return result;
}

bool filter_evaluate(const struct filter_node *tree, filter_lookup *lookup, void *event)
{
    const struct outcome outcome = evaluate(tree, lookup, event);

    return outcome.type <= FILTER_TYPE_REAL && !outcome.failed &&
           filter_truth(outcome.type, outcome.value);
}
