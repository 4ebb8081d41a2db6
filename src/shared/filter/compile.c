/* Flattens a filter's tree into the program that is published with the rules. */
#include "shared/filter/filter.h"
#include "shared/filter/program.h"

struct compiled_filter {
    VECTOR(struct filter_operation) operations;
    struct buffer strings;
};

static void emit(struct compiled_filter *output, const struct filter_node *node)
{
    struct filter_operation operation = {.kind = node->kind, .value = node->integer};

    if (node->left)
        emit(output, node->left);
    if (node->kind == FILTER_AND || node->kind == FILTER_OR)
        *VECTOR_ADD(&output->operations) =
            (struct filter_operation){.kind = node->kind, .flags = FILTER_LEFT_DONE};
    if (node->right)
        emit(output, node->right);

    if (node->kind == FILTER_REAL)
        memcpy(&operation.value, &node->real, sizeof operation.value);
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
    emit(&output, tree);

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
