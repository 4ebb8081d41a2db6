/* The call tree as folded stacks, which flame graph tools read: a path and its self time a line. */
#include "base/escape.h"
#include "views/tables.h"

#include <inttypes.h>

static void print_paths(FILE *out, const struct tree *tree, uint32_t parent, struct buffer *path)
{
    size_t parent_size = path->size;

    for (uint32_t at = tree->nodes.items[parent].child; at; at = tree->nodes.items[at].sibling) {
        const struct node *node = &tree->nodes.items[at];

        path->size = parent_size;
        escape_for_terminal(path, node->activity->name, strlen(node->activity->name));
        /* The format has no way to quote its separator. */
        for (char *mark = path->data + parent_size; (mark = strchr(mark, ';'));)
            *mark = ':';
        if (node->self)
            fprintf(out, "%s %" PRIu64 "\n", path->data, node->self);
        buffer_append_string(path, ";");
        print_paths(out, tree, at, path);
    }
}

struct error *report_as_folded(const struct report_request *request, FILE *out)
{
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_BUFFER struct buffer path = {0};

    TRY(findings_gather(request, NULL, &findings));
    findings_warn(&findings);

    /* Spans cover the same time as functions, so the two together would count it twice. */
    const struct tree *tree = &findings.analysis->tree;
    if (!tree->nodes.items[FUNCTION_ROOT].child && !tree->nodes.items[SPAN_ROOT].child)
        return error_remedy(error_new("The trace has no spans and no function calls to fold"),
                            "Use sillage_span() in the program, or `sillage record --functions`.");
    print_paths(out, tree, tree->nodes.items[FUNCTION_ROOT].child ? FUNCTION_ROOT : SPAN_ROOT,
                &path);
    return NULL;
}
