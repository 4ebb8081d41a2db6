#include "session/engine/free_memory.h"

#include "base/alloc.h"
#include "base/starts_with.h"

#include <stdio.h>
#include <string.h>

/* The files of each version, from the kernel's cgroup-v2.rst and cgroup-v1/memory.rst. */
static const struct memory_controller {
    const char *listed_as; /* in /proc/self/cgroup */
    const char *mount, *limit, *usage;
    const char *cache[2]; /* the keys in memory.stat of pages that the kernel can take back */
} controllers[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

/* Version 1 shows the lack of a limit as nearly 2^63. */
#define NO_LIMIT (UINT64_C(1) << 62)

DEFINE_CLEANUP(FILE *, fclose)

/* The number after `key` on the first line that starts with it. */
static uint64_t read_number(const char *folder, const char *name, const char *key,
                            uint64_t otherwise)
{
    AUTO_FREE char *path = format_string("%s/%s", folder, name);
    AUTO(fclose) FILE *file = fopen(path, "re");

    for (char line[128], *end; file && fgets(line, sizeof line, file);) {
        if (starts_with(line, key)) {
            const uint64_t number = strtoull(line + strlen(key), &end, 10);

            return end == line + strlen(key) ? otherwise : number;
        }
    }
    return otherwise;
}

static uint64_t room_in_cgroup(const struct memory_controller *controller, const char *folder)
{
    const uint64_t limit = read_number(folder, controller->limit, "", NO_LIMIT);

    if (limit >= NO_LIMIT)
        return UINT64_MAX;

    const uint64_t usage = read_number(folder, controller->usage, "", 0);
    const uint64_t cache = read_number(folder, "memory.stat", controller->cache[0], 0) +
                           read_number(folder, "memory.stat", controller->cache[1], 0);
    const uint64_t held = usage > cache ? usage - cache : 0;
    return limit > held ? limit - held : 0;
}

/* Every ancestor's limit holds too. A container may see its own cgroup as the mount itself. */
static void apply_limits(const struct memory_controller *controller, const char *cgroup,
                         struct free_memory *memory)
{
    AUTO_FREE char *folder = format_string("%s%s/", controller->mount, cgroup);

    for (char *slash; (slash = strrchr(folder + strlen(controller->mount), '/'));) {
        *slash = 0;

        const uint64_t room = room_in_cgroup(controller, folder);
        if (room < memory->bytes)
            *memory = (struct free_memory){room, true};
    }
}

struct free_memory free_memory_measure(void)
{
    const uint64_t kibibytes = read_number("/proc", "meminfo", "MemAvailable:", 0);
    struct free_memory memory = {kibibytes ? kibibytes << 10 : UINT64_MAX, false};
    AUTO(fclose) FILE *cgroups = fopen("/proc/self/cgroup", "re");
    AUTO_FREE char *line = NULL;

    for (size_t size = 0; cgroups && getline(&line, &size, cgroups) > 0;) {
        const char *after_number = line + strcspn(line, ":");

        line[strcspn(line, "\n")] = 0;
        for (size_t index = 0; index < COUNT_OF(controllers); index++) {
            if (starts_with(after_number, controllers[index].listed_as))
                apply_limits(&controllers[index],
                             after_number + strlen(controllers[index].listed_as), &memory);
        }
    }
    return memory;
}
