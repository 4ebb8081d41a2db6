/* Flattens a filter's tree into the program that is published with the rules. */
#include "shared/filter/filter.h"
#include "shared/filter/program.h"

struct compiled_filter {
    VECTOR(struct filter_operation) operations;
    struct buffer strings;
};

/* An application's context has a type only as it is read, so it must fit what it is compared to. */
static enum filter_type type_beside(const struct filter_node *parent,
                                    const struct filter_node *node)
{
    if (!parent || !filter_is_comparison(parent->kind))
        return FILTER_TYPE_INTEGER;

    const struct filter_node *other = parent->left == node ? parent->right : parent->left;
    if (other->kind == FILTER_NEGATE)
        other = other->left;
    if (other->kind == FILTER_STRING)
        return FILTER_TYPE_TEXT;
    /* Every smaller integer is a double too. */
    return other->kind == FILTER_REAL ||
                   (other->kind == FILTER_INTEGER && (uint64_t)other->integer < UINT64_C(1) << 53)
               ? FILTER_TYPE_REAL
               : FILTER_TYPE_INTEGER;
}

static void emit(struct compiled_filter *output, const struct filter_node *parent,
                 const struct filter_node *node)
{
    struct filter_operation operation = {.kind = node->kind, .value = node->integer};

    if (node->left)
        emit(output, node, node->left);
    if (node->kind == FILTER_AND || node->kind == FILTER_OR)
        *VECTOR_ADD(&output->operations) =
            (struct filter_operation){.kind = node->kind, .flags = FILTER_LEFT_DONE};
    if (node->right)
        emit(output, node, node->right);

    if (node->kind == FILTER_REAL)
        memcpy(&operation.value, &node->real, sizeof operation.value);
    if (node->kind == FILTER_APP_CONTEXT)
        operation.value = type_beside(parent, node);
    if (node->text) {
        operation.string = output->strings.size;
        buffer_append(&output->strings, node->text, strlen(node->text) + 1);
    }
    if (node->selectors.count) {
        const struct filter_selector *first = node->selectors.items;

        operation.flags =
            node->selectors.count > 1 || first->member ? FILTER_NESTED : FILTER_INDEXED;
        operation.value = first->index;
    }
    *VECTOR_ADD(&output->operations) = operation;
}

struct error *filter_compile(const char *text, struct buffer *program)
{
    AUTO(filter_node_free) struct filter_node *tree = NULL;
    struct compiled_filter output = {0};

    TRY(filter_parse(text, &tree));
    emit(&output, NULL, tree);

    const struct filter_program_header header = {FILTER_PROGRAM_VERSION, output.operations.count};
    buffer_append(program, &header, sizeof header);
    buffer_append(program, output.operations.items,
                  output.operations.count * sizeof *output.operations.items);
    if (output.strings.size)
        buffer_append(program, output.strings.data, output.strings.size);
    VECTOR_FREE(&output.operations);
    buffer_free(&output.strings);
    return NULL;
}
