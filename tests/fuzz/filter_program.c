/* Any bytes, as a compiled filter. What the verifier lets through must run within its bounds. */
#include "../unit/filter_event.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer program = {0};
    AUTO_FREE char *text = copy_bytes(data, size);
    AUTO(error_free) struct error *error = filter_compile(text, &program);

    if (error) {
        linked_verdicts(data, size);
        return 0;
    }
    /* Or a filter, a NUL, and pairs of a place and a value with which to damage its program. */
    for (size_t at = strlen(text) + 1; at + 1 < size; at += 2)
        program.data[data[at] * 2 % program.size] = data[at + 1];
    linked_verdicts(program.data, program.size);
    return 0;
}
