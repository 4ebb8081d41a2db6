/* The table of commands, in the order that help lists them. */
#include "cli/command.h"

#include "base/nearest.h"

#include <string.h>

#define FOR_EACH_COMMAND(X) \
    X(record)               \
    X(view)                 \
    X(report)               \
    X(ui)                   \
    X(explain)              \
    X(diff)                 \
    X(query)                \
    X(export)               \
    X(compress)             \
    X(decompress)           \
    X(relay)                \
    X(create)               \
    X(enable_event)         \
    X(disable_event)        \
    X(enable_channel)       \
    X(disable_channel)      \
    X(add_context)          \
    X(track)                \
    X(untrack)              \
    X(start)                \
    X(stop)                 \
    X(status)               \
    X(list)                 \
    X(snapshot)             \
    X(rotate)               \
    X(enable_rotation)      \
    X(disable_rotation)     \
    X(add_trigger)          \
    X(list_triggers)        \
    X(remove_trigger)       \
    X(watch)                \
    X(add_map_channel)      \
    X(show_maps)            \
    X(export_maps)          \
    X(regenerate)           \
    X(metadata)             \
    X(reclaim_memory)       \
    X(clear)                \
    X(destroy)              \
    X(set_session)          \
    X(save)                 \
    X(load)                 \
    X(crash)                \
    X(daemon)               \
    X(doctor)               \
    X(version)              \
    X(env)                  \
    X(help)

#define DECLARE(name) extern const struct command name##_command;
FOR_EACH_COMMAND(DECLARE)

#define ROW(name) &name##_command,
const struct command *const commands[] = {FOR_EACH_COMMAND(ROW) NULL};

struct error *command_find(const char *name, const struct command **command)
{
    struct nearest nearest = {.typed = name};

    for (const struct command *const *row = commands; *row; row++) {
        if (strcmp((*row)->name, name) == 0) {
            *command = *row;
            return NULL;
        }
        nearest_offer(&nearest, (*row)->name);
    }

    struct error *error = error_new("There is no command `%s`", name);
    return nearest.best ? error_remedy(error, "Did you mean `%s`?", nearest.best)
                        : error_remedy(error, "`sillage help` lists the commands.");
}
