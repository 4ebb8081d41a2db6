/* A tree as folded stacks, which flame graph tools read: a path and its self time a line. */
#include "analysis/sampling/sampling.h"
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

enum folding {
    FOLD_ANY,
    FOLD_ON_CPU,
    FOLD_BLOCKED,
};

static bool print_if_any(FILE *out, const struct tree *tree, uint32_t root)
{
    AUTO_BUFFER struct buffer path = {0};

    print_paths(out, tree, root, &path);
    return tree->nodes.items[root].child;
}

static struct error *fold(const struct report_request *request, FILE *out, enum folding folding)
{
    AUTO_FINDINGS struct findings findings = {0};

    TRY(findings_gather(request, NULL, &findings));
    findings_warn(&findings);

    const struct tree *calls = &findings.analysis->tree;
    const struct sample_profile *profile = findings.analysis->sampling;
    if (folding != FOLD_ANY)
        return print_if_any(out, folding == FOLD_ON_CPU ? &profile->on_cpu : &profile->off_cpu, 0)
                   ? NULL
                   : error_remedy(error_new("The trace has no samples of threads that were %s",
                                            folding == FOLD_ON_CPU ? "on the CPU" : "blocked"),
                                  "`sillage record --sample` takes them.");
    /* These cover the same time, so any two together would count it twice. */
    if (print_if_any(out, calls, FUNCTION_ROOT) || print_if_any(out, &profile->on_cpu, 0) ||
        print_if_any(out, calls, SPAN_ROOT))
        return NULL;
    return error_remedy(error_new("The trace has no spans and no function calls to fold"),
                        "Use `sillage record --sample` or --functions, or sillage_span() in the "
                        "program.");
}

struct error *report_as_folded(const struct report_request *request, FILE *out)
{
    return fold(request, out, FOLD_ANY);
}

struct error *report_as_folded_cpu(const struct report_request *request, FILE *out)
{
    return fold(request, out, FOLD_ON_CPU);
}

struct error *report_as_folded_blocked(const struct report_request *request, FILE *out)
{
    return fold(request, out, FOLD_BLOCKED);
}
