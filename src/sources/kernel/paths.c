#include "sources/kernel/paths.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "shared/ring/clock.h"
#include "sources/kernel/tracefs.h"

#include <pthread.h>

/* Each call's function takes the program's saved registers: where those are, and each argument. */
#if defined(__x86_64__)
#define CALL_PREFIX "__x64_sys_"
#define SAVED_REGISTERS "%di"
static const unsigned argument_offsets[] = {112, 104, 96, 56, 72, 64};
#elif defined(__aarch64__)
#define CALL_PREFIX "__arm64_sys_"
#define SAVED_REGISTERS "%x0"
static const unsigned argument_offsets[] = {0, 8, 16, 24, 32, 40};
#endif

/* No process has this name, so the call that is made with it does nothing. */
#define TRIAL_PATH "/proc/sillage-trial"
#define TRIAL_PLACE SYSCALL_SYSTEM ".sys_enter_chdir"

static bool event_probes_work;

static bool trial_reads_path(const struct tracefs_instance *trial)
{
    struct probe_event event;

    if (!probe_name(trial, TRIAL_PLACE, "", &event) &&
        probe_define(trial, "e", &event, TRIAL_PLACE, " path=+0($filename):ustring"))
        return false;

    AUTO_FREE char *filter = format_string("events/" PROBE_GROUP "/%s/filter", event.event);
    AUTO_FREE char *enable = format_string("events/" PROBE_GROUP "/%s/enable", event.event);
    /* On the stack, since a probe cannot read a page that has yet to be touched. */
    const char path[] = TRIAL_PATH;

    if (tracefs_write(trial->directory, filter, "path == \"" TRIAL_PATH "\"") ||
        tracefs_write(trial->directory, enable, "1") ||
        tracefs_write(trial->directory, "tracing_on", "1") || chdir(path) == 0)
        return false;

    AUTO_FREE char *recorded = tracefs_read(trial->directory, "trace");

    return recorded && strstr(recorded, TRIAL_PATH);
}

/* Many kernels accept an event probe on a `const char *`, and then read only its low byte. */
static void try_event_probes(void)
{
    struct tracefs_instance trial = INSTANCE_INIT;
    const uint64_t key = hash_bytes(&(uint64_t[]){monotonic_now(), getpid()}, 2 * sizeof(uint64_t));
    AUTO(error_free) struct error *error = instance_open(&trial, NULL, key, 4096);

    event_probes_work = !error && trial_reads_path(&trial);
    instance_remove(&trial);
    instance_close(&trial);
}

static void add_argument(struct buffer *arguments, const struct layout_field *field,
                         const char *value)
{
    buffer_printf(arguments, layout_field_lacks_path(field) ? " %s=+0(%s):ustring" : " %s=%s",
                  field->shown.name, value);
}

static int define_event_probe(const struct tracefs_instance *instance, const char *place,
                              const struct kernel_layout *layout, const struct probe_event *event)
{
    AUTO_BUFFER struct buffer arguments = {0};

    VECTOR_FOR_EACH(field, &layout->fields) {
        AUTO_FREE char *value = format_string("$%s", field->kernel_name);

        add_argument(&arguments, field, value);
    }
    return probe_define(instance, "e", event, place, arguments.data);
}

/* The second choice, because it misses the calls of a kernel that has inlined the function. */
static int define_kprobe(const struct tracefs_instance *instance, const char *syscall_event,
                         const struct kernel_layout *layout, const struct probe_event *event)
{
#ifdef CALL_PREFIX
    AUTO_FREE char *place = format_string(CALL_PREFIX "%s", syscall_event + strlen("sys_enter_"));
    AUTO_BUFFER struct buffer arguments = {0};

    if (layout->fields.count > COUNT_OF(argument_offsets))
        return E2BIG;
    for (size_t at = 0; at < layout->fields.count; at++) {
        AUTO_FREE char *value = format_string("+%u(%s)", argument_offsets[at], SAVED_REGISTERS);

        add_argument(&arguments, &layout->fields.items[at], value);
    }
    return probe_define(instance, "p", event, place, arguments.data);
#else
    (void)instance, (void)syscall_event, (void)layout, (void)event;
    return ENOSYS;
#endif
}

/* Shows the probe's fields as the call's own would be. A kprobe has its address before them. */
static bool adopt_layout(struct kernel_layout *layout, struct kernel_layout *probed)
{
    if (probed->fields.count == layout->fields.count + 1)
        layout_drop_first(probed);
    if (probed->fields.count != layout->fields.count)
        return false;
    for (size_t at = 0; at < probed->fields.count; at++) {
        struct layout_field *field = &probed->fields.items[at], *origin = &layout->fields.items[at];

        field->treatment = origin->treatment;
        if (!layout_field_lacks_path(origin)) {
            field->shown.type = origin->shown.type;
            field->shown.size = origin->shown.size;
            field->shown.flags = origin->shown.flags;
        }
    }
    layout_free(layout);
    *layout = *probed;
    *probed = (struct kernel_layout){0};
    return true;
}

bool paths_define_probe(const struct tracefs_instance *instance, const char *syscall_event,
                        bool may_run_early, struct kernel_layout *layout, struct probe_event *event)
{
    static pthread_once_t tried = PTHREAD_ONCE_INIT;
    AUTO_LAYOUT struct kernel_layout probed = {0};
    bool lacks_path = false;

    VECTOR_FOR_EACH(field, &layout->fields)
        lacks_path |= layout_field_lacks_path(field);
    if (!lacks_path)
        return false;
    if (may_run_early)
        pthread_once(&tried, try_event_probes);

    AUTO_FREE char *place = format_string(SYSCALL_SYSTEM ".%s", syscall_event);

    if (!probe_name(instance, place, "", event) &&
        (may_run_early && event_probes_work
             ? define_event_probe(instance, place, layout, event)
             : define_kprobe(instance, syscall_event, layout, event)))
        return false;

    AUTO(error_free)
    struct error *error = layout_read(instance->root, PROBE_GROUP, event->event, &probed);

    return !error && adopt_layout(layout, &probed);
}
