#include "shared/context/application.h"

static app_context_reader *provided_reader;

void sillage_private_provide_contexts(app_context_reader *reader)
{
    __atomic_store_n(&provided_reader, reader, __ATOMIC_RELEASE);
}

void app_context_read(const char *name, struct app_value *value)
{
    app_context_reader *const reader = __atomic_load_n(&provided_reader, __ATOMIC_ACQUIRE);

    *value = (struct app_value){0};
    if (reader)
        reader(name, value);
}
