#include "session/engine/misfit.h"

#include "base/nearest.h"
#include "shared/filter/filter.h"

static struct error *find_unknown_field(const struct filter_node *node,
                                        struct sillage_description *const *events, size_t count)
{
    if (!node)
        return NULL;
    TRY(find_unknown_field(node->left, events, count));
    TRY(find_unknown_field(node->right, events, count));
    if (node->kind != FILTER_FIELD)
        return NULL;

    struct nearest nearest = {.typed = node->text};

    for (size_t event = 0; event < count; event++) {
        for (size_t field = 0; field < events[event]->field_count; field++) {
            if (strcmp(events[event]->fields[field].name, node->text) == 0)
                return NULL;
            nearest_offer(&nearest, events[event]->fields[field].name);
        }
    }

    struct error *error = error_new("none has the field `%s`", node->text);

    return nearest.best ? error_remedy(error, "Did you mean `%s`?", nearest.best)
                        : error_remedy(error, "A context is written as in $ctx.vpid. `sillage list "
                                              "-u --fields` shows the fields of running programs.");
}

struct error *explain_misfit(const char *filter, struct sillage_description *const *events,
                             size_t count)
{
    AUTO(filter_node_free) struct filter_node *tree = NULL;
    AUTO_BUFFER struct buffer program = {0};
    uint32_t contexts = 0;

    TRY(filter_compile(filter, &program));

    AUTO_FREE void *linked = allocate(1, filter_linked_size(program.data, program.size));

    for (size_t event = 0; event < count; event++)
        if (filter_link(program.data, program.size, events[event], linked, &contexts))
            return NULL;
    TRY(filter_parse(filter, &tree));
    TRY(find_unknown_field(tree, events, count));
    return error_remedy(error_new("none has all of its fields, with the types that it needs"),
                        "Compare strings with strings and numbers with numbers, and give each "
                        "kind of event a rule of its own.");
}
