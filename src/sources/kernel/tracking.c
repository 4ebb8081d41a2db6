#include "sources/kernel/tracking.h"

#include "base/buffer.h"
#include "sources/kernel/kernel.h"
#include "sources/kernel/tracefs.h"

#include <fcntl.h>
#include <sys/stat.h>

#define INCLUDED "set_event_pid"
#define EXCEPTED "set_event_notrace_pid"
#define INITIAL_PID_NAMESPACE 0xeffffffc /* the kernel's PROC_PID_INIT_INO */
#define HIGHEST_PID (4 * 1024 * 1024)

bool is_in_pid_namespace(void)
{
    struct stat space;

    return stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != INITIAL_PID_NAMESPACE;
}

struct error *kernel_check_trackers(const struct tracker_config *trackers)
{
    static const char *const names[TRACKED_ID_COUNT] = {
        [TRACKED_VPID] = "vpid", [TRACKED_UID] = "uid",   [TRACKED_VUID] = "vuid",
        [TRACKED_GID] = "gid",   [TRACKED_VGID] = "vgid",
    };

    for (enum tracked_id id = 0; id < TRACKED_ID_COUNT; id++)
        if (id != TRACKED_PID && trackers[id].restricted)
            return error_remedy(
                error_new("The kernel domain cannot track by --%s: tracefs selects by process id",
                          names[id]),
                "Track the processes with --pid.");
    VECTOR_FOR_EACH(value, &trackers[TRACKED_PID].values)
        if (!value->id || value->id >= HIGHEST_PID)
            return error_remedy(error_new("No process can have the id %u", value->id),
                                "`ps -e` lists the processes.");
    if (trackers[TRACKED_PID].restricted && is_in_pid_namespace())
        return error_remedy(error_new("Cannot pick processes for the kernel to trace from inside "
                                      "a PID namespace: tracefs knows only the host's ids"),
                            "Run Sillage on the host, or give the container the host's process "
                            "ids (--pid=host).");
    return NULL;
}

static int compare_ids(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

static void sort(id_vector *ids)
{
    if (ids->count)
        qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
}

static bool contains(const id_vector *sorted, int32_t id)
{
    return sorted->count && bsearch(&id, sorted->items, sorted->count, sizeof id, compare_ids);
}

static void read_list(int instance, const char *file, id_vector *tids)
{
    AUTO_FREE char *text = tracefs_read(instance, "%s", file);

    FOR_EACH_LINE(line, text)
    *VECTOR_ADD(tids) = atoi(line);
    sort(tids);
}

static struct error *extend_list(int instance, const char *file, const id_vector *tids)
{
    AUTO_BUFFER struct buffer text = {0};

    VECTOR_FOR_EACH(tid, tids)
        buffer_printf(&text, "%d ", *tid);
    return text.size ? tracefs_set(instance, file, text.data) : NULL;
}

static struct error *empty_list(int instance, const char *file)
{
    AUTO_CLOSE int list = openat(instance, file, O_WRONLY | O_TRUNC | O_CLOEXEC);

    return list < 0 && errno != ENOENT ? error_system(errno, "Cannot empty tracefs's %s", file)
                                       : NULL;
}

/* A thread that is not listed yet may start another meanwhile, so this goes on until none has. */
static struct error *include(int instance, const id_vector *pids)
{
    enum {
        MOST_ROUNDS = 8
    };

    for (int round = 0; round < MOST_ROUNDS; round++) {
        AUTO_IDS id_vector listed = {0}, threads = {0}, missing = {0};

        read_list(instance, INCLUDED, &listed);
        VECTOR_FOR_EACH(pid, pids) {
            /* Even if it is gone, for without it the list might stay empty. */
            if (!round)
                *VECTOR_ADD(&missing) = *pid;
            list_threads_of(*pid, &threads);
        }
        VECTOR_FOR_EACH(tid, &threads)
            if (!contains(&listed, *tid))
                *VECTOR_ADD(&missing) = *tid;
        if (!missing.count)
            break;
        TRY(extend_list(instance, INCLUDED, &missing));
    }
    return NULL;
}

/* Whether the thread's nearest ancestor in either list, itself included, is in the first. */
static bool descends_from(int32_t tid, const id_vector *these, const id_vector *rather_than)
{
    for (struct task_status status; tid > 0 && task_read(tid, &status); tid = status.parent) {
        if (contains(rather_than, status.task.pid))
            return false;
        if (contains(these, status.task.pid))
            return true;
    }
    return false;
}

static struct error *update_exceptions(int instance, const id_vector *wanted,
                                       const id_vector *added, const id_vector *removed)
{
    AUTO_IDS id_vector listed = {0}, before = {0}, after = {0};

    read_list(instance, EXCEPTED, &before);
    VECTOR_FOR_EACH(tid, &before)
        if (!descends_from(*tid, added, removed))
            *VECTOR_ADD(&after) = *tid;
    if (after.count < before.count)
        TRY(empty_list(instance, EXCEPTED));
    if (removed->count)
        read_list(instance, INCLUDED, &listed);
    VECTOR_FOR_EACH(tid, &listed)
        if (!wanted->count || descends_from(*tid, removed, wanted))
            *VECTOR_ADD(&after) = *tid;
    return extend_list(instance, EXCEPTED, &after);
}

static void subtract(const id_vector *from, const id_vector *sorted, id_vector *rest)
{
    VECTOR_FOR_EACH(id, from)
        if (!contains(sorted, *id))
            *VECTOR_ADD(rest) = *id;
}

struct error *tracking_apply(struct kernel_tracking *tracking, int instance,
                             const struct tracker_config *trackers)
{
    const struct tracker_config *tracker = &trackers[TRACKED_PID];
    AUTO_IDS id_vector wanted = {0}, added = {0}, removed = {0};

    if (tracker->restricted) {
        VECTOR_FOR_EACH(value, &tracker->values)
            *VECTOR_ADD(&wanted) = value->id;
        sort(&wanted);
        subtract(&wanted, &tracking->pids, &added);
        subtract(&tracking->pids, &wanted, &removed);
        if (added.count)
            TRY(include(instance, &added));
        if (added.count || removed.count)
            TRY(update_exceptions(instance, &wanted, &added, &removed));
    } else if (tracking->restricted) {
        TRY(empty_list(instance, EXCEPTED));
        TRY(empty_list(instance, INCLUDED));
    }

    const id_vector earlier = tracking->pids;

    *tracking = (struct kernel_tracking){tracker->restricted, wanted};
    wanted = earlier;
    return NULL;
}

void tracking_list(const struct kernel_tracking *tracking, int instance, id_vector *tids)
{
    AUTO_IDS id_vector listed = {0}, excepted = {0};

    if (!tracking->restricted) {
        list_all_threads(tids);
        return;
    }
    read_list(instance, INCLUDED, &listed);
    read_list(instance, EXCEPTED, &excepted);
    subtract(&listed, &excepted, tids);
}
