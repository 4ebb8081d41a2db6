/* Any file is refused, or gives sessions that can be saved and read again. */
#include "fuzz.h"

#include "saved/saved.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_SAVED saved_vector sessions = {0};
    AUTO(error_free) struct error *unreadable = saved_read((const char *)data, size, &sessions);

    if (unreadable)
        return 0;
    VECTOR_FOR_EACH(session, &sessions) {
        AUTO_BUFFER struct buffer text = {0};
        AUTO_SAVED saved_vector again = {0};
        AUTO(error_free)
        struct error *refusal =
            session_config_check(session->config) ?: saved_write(session, &text);

        if (!refusal && (saved_read(text.data, text.size, &again) || again.count != 1 ||
                         strcmp(again.items->config->name, session->config->name) != 0))
            abort();
    }
    return 0;
}
