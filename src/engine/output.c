/* Turns a destination, as the user gave it, into a store. */
#include "engine/internal.h"

struct error *destination_open(const struct session *session, const char *destination,
                               const char *snapshot, struct store **store)
{
    (void)session;
    if (destination_is_remote(destination))
        return error_new("This program cannot send traces to a relay");

    AUTO_FREE char *folder =
        snapshot ? format_string("%s/%s", destination, snapshot) : copy_string(destination);
    return folder_store_open(folder, store);
}

struct error *output_settle(const struct output *output)
{
    struct store *store = output->store;

    return store && store->kind->settle ? store->kind->settle(store) : NULL;
}
