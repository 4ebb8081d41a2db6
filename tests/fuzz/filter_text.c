/* Any text, as a filter. If it compiles, the probe and the evaluator must select the same. */
#include "../unit/filter_event.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = copy_bytes(data, size);
    AUTO(filter_node_free) struct filter_node *tree = NULL;
    AUTO_BUFFER struct buffer program = {0};
    AUTO(error_free)
    struct error *error = filter_parse(text, &tree) ?: filter_compile(text, &program);

    if (error)
        return 0;
    /* The evaluator's sample event has only a few of the contexts. */
    const unsigned linked = linked_verdicts(program.data, program.size);
    if (!strstr(text, "$ctx") && linked != evaluated_verdicts(tree))
        abort();
    return 0;
}
