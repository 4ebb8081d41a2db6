/* Any bytes, as the relay's configuration file, give only supported options of one line each. */
#include "fuzz.h"

#include "cli/settings.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int file = memfd_create("settings", 0);
    AUTO_FREE char *path = format_string("/proc/self/fd/%d", file);
    struct given_option config = {&(struct command_option){.name = "config"}, path};
    const struct arguments typed = {.options = &config, .option_count = 1};
    struct settings settings = {&relay_command, .section = "relayd"};

    if (write(file, data, size) != (ssize_t)size)
        abort();
    error_free(settings_add_typed(&settings, &typed));
    for (int i = 0; i < settings.arguments.option_count; i++) {
        const struct given_option *given = &settings.arguments.options[i];

        if (given->option->refusal || strchr(given->value, '\n'))
            abort();
    }
    settings_free(&settings);
    return 0;
}
