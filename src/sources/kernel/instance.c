#include "sources/kernel/instance.h"

#include "base/hash.h"
#include "base/starts_with.h"
#include "base/units.h"
#include "sources/kernel/kernel.h"
#include "sources/kernel/tracefs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define UNOWNED_PREFIX "sillage_private_"
#define TRIAL_NAME "sillage_trial"
#define LIST_PATIENCE_MS 3000

static char *tracer_prefix(const char *run_directory)
{
    if (!run_directory)
        return copy_string(UNOWNED_PREFIX);
    return format_string("sillage_%08" PRIx32 "_",
                         (uint32_t)hash_bytes(run_directory, strlen(run_directory)));
}

static int open_locked(int parent, const char *name, int operation, int patience_ms)
{
    const int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    while (directory >= 0 && flock(directory, operation | LOCK_NB)) {
        if (!patience_ms--) {
            close(directory);
            errno = EBUSY;
            return -1;
        }
        usleep(1000);
    }
    return directory;
}

/*
 * A shared lock on the list of instances covers the time in which one exists without its own lock.
 * Only a sweep takes it exclusively, and nobody waits long for a process that may be frozen.
 */
static struct error *lock_list(struct tracefs_instance *instance, int *list)
{
    TRY(tracefs_open(&instance->root));
    *list = open_locked(instance->root, "instances", LOCK_SH, LIST_PATIENCE_MS);
    return *list < 0 ? error_system(errno, "Cannot open " TRACEFS_PATH "/instances") : NULL;
}

static struct error *configure(int directory, uint64_t bytes_per_cpu)
{
    static const struct {
        const char *file, *value;
        bool optional;
    } settings[] = {
        {"tracing_on", "0", false},
        /* The kernel counts exactly what it drops. Overwriting is the business of our own ring. */
        {"options/overwrite", "0", false},
        {"options/event-fork", "1", false},
        /* A new instance inherits these two from the top level. */
        {"options/stacktrace", "0", true},
        {"options/userstacktrace", "0", true},
        {"buffer_percent", "25", true},
        /* The most that the kernel will copy of a system call's path. */
        {"syscall_user_buf_size", "165", true},
    };

    for (size_t at = 0; at < COUNT_OF(settings); at++)
        if (!settings[at].optional || tracefs_has(directory, settings[at].file))
            TRY(tracefs_set(directory, settings[at].file, settings[at].value));

    AUTO_FREE char *kibibytes = format_string("%" PRIu64, bytes_per_cpu / 1024);
    const int number = tracefs_write(directory, "buffer_size_kb", kibibytes);

    if (number)
        return error_remedy(error_system(number, "The kernel cannot set aside %s for each CPU",
                                         show_size(bytes_per_cpu).text),
                            "Give the channel a smaller --subbuf-size or --num-subbuf.");
    /* Last, so that it marks an instance that is wholly set up. */
    return tracefs_set(directory, "trace_clock", "mono");
}

struct error *instance_open(struct tracefs_instance *instance, const char *run_directory,
                            uint64_t key, uint64_t bytes_per_cpu)
{
    AUTO_FREE char *prefix = tracer_prefix(run_directory);
    AUTO_CLOSE int list = -1;

    TRY(lock_list(instance, &list));
    snprintf(instance->name, sizeof instance->name, "%s%012" PRIx64, prefix, key >> 16);
    if (mkdirat(list, instance->name, 0750)) {
        if (errno != EEXIST)
            return error_system(errno, "Cannot create the tracefs instance %s", instance->name);
        instance->adopted = true;
    }
    instance->directory = open_locked(list, instance->name, LOCK_EX, LIST_PATIENCE_MS);
    if (instance->directory < 0)
        return error_system(errno, "Cannot take the tracefs instance %s", instance->name);

    flock(list, LOCK_UN);

    AUTO_FREE char *clock = tracefs_read(instance->directory, "trace_clock");

    instance->adopted &= clock && strstr(clock, "[mono]");
    return instance->adopted ? NULL : configure(instance->directory, bytes_per_cpu);
}

struct error *instance_open_trial(struct tracefs_instance *instance)
{
    snprintf(instance->name, sizeof instance->name, TRIAL_NAME "_%08" PRIx32, (uint32_t)gettid());
    return lock_list(instance, &instance->directory);
}

static void remove_probes(int root, const char *prefix)
{
    AUTO_FREE char *wanted = format_string(":" PROBE_GROUP "/%s_", prefix);
    AUTO_FREE char *defined = tracefs_read(root, "dynamic_events");

    FOR_EACH_LINE(line, defined)
    {
        line[strcspn(line, " ")] = '\0';

        const char *name = strstr(line, wanted);
        AUTO_FREE char *command = name ? format_string("-%s\n", name) : NULL;

        /* A probe with several sites has several lines, and goes with the first. */
        if (command)
            tracefs_write(root, "dynamic_events", command);
    }
}

void instance_remove_probes(const struct tracefs_instance *instance)
{
    remove_probes(instance->root, instance->name);
}

void instance_remove(struct tracefs_instance *instance)
{
    if (instance->directory < 0)
        return;

    AUTO_FREE char *path = format_string("instances/%s", instance->name);

    /* The instance goes last, so that a sweep finds whatever an interrupted removal leaves. */
    tracefs_write(instance->directory, "events/enable", "0");
    instance_remove_probes(instance);
    /* The kernel refuses while anyone has one of its files open, as a passing `grep` may. */
    for (int tries = 100; tries && unlinkat(instance->root, path, AT_REMOVEDIR) && errno == EBUSY;
         tries--)
        usleep(20000);
}

void instance_close(struct tracefs_instance *instance)
{
    close_cleanup(&instance->directory);
    close_cleanup(&instance->root);
    instance->directory = instance->root = -1;
}

void kernel_remove_abandoned(const char *run_directory)
{
    AUTO_FREE char *prefix = tracer_prefix(run_directory);
    AUTO_CLOSE int root = -1;
    AUTO(error_free) struct error *unavailable = tracefs_open(&root);
    AUTO_CLOSE int list =
        unavailable ? -1 : open_locked(root, "instances", LOCK_EX, LIST_PATIENCE_MS);
    VECTOR(struct tracefs_instance) abandoned = {0};
    DIR *entries = list < 0 ? NULL : fdopendir(list);

    if (!entries)
        return;
    list = -1;
    for (struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name;
        struct tracefs_instance instance = {.root = root};

        if (strlen(name) >= sizeof instance.name ||
            !(starts_with(name, prefix) || starts_with(name, UNOWNED_PREFIX)))
            continue;
        strcpy(instance.name, name);
        instance.directory = open_locked(dirfd(entries), name, LOCK_EX, 0);
        if (instance.directory >= 0)
            *VECTOR_ADD(&abandoned) = instance;
    }
    remove_probes(root, TRIAL_NAME);
    closedir(entries);

    VECTOR_FOR_EACH(instance, &abandoned) {
        instance_remove(instance);
        close(instance->directory);
    }
    VECTOR_FREE(&abandoned);
}
