#include "sources/sample/processes.h"

#include "base/first_line.h"
#include "base/sorted.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

enum {
    TASK_IS_EXITING = 4, /* the kernel's PF_EXITING */
};

static void count_user(const struct mapped_range *range, int change)
{
    if (range->image)
        range->image->users += change;
}

static void insert_range(struct sampled_process *process, size_t at, struct mapped_range range)
{
    VECTOR_ADD(&process->code);
    memmove(&process->code.items[at + 1], &process->code.items[at],
            (process->code.count - 1 - at) * sizeof range);
    process->code.items[at] = range;
    count_user(&range, 1);
}

static struct sampled_process *add_process(struct sampled_tasks *tasks, uint32_t pid,
                                           const struct sampled_process *parent)
{
    struct sampled_process *process = NEW(struct sampled_process);

    process->pid = pid;
    process->is_outdated = !parent || parent->is_outdated;
    process->return_points_at = parent ? parent->return_points_at : 0;
    for (size_t at = 0; parent && at < parent->code.count; at++)
        insert_range(process, at, parent->code.items[at]);
    map_set_pointer(&tasks->processes_by_pid, pid, process);
    return process;
}

struct sampled_task *task_add(struct sampled_tasks *tasks, uint32_t pid, uint32_t tid,
                              const struct sampled_task *parent)
{
    struct sampled_task *task = NEW(struct sampled_task);

    task->tid = tid;
    task->process = map_get_pointer(&tasks->processes_by_pid, pid)
                        ?: add_process(tasks, pid, parent ? parent->process : NULL);
    task->process->thread_count++;
    if (parent)
        task_rename(task, parent->name);
    map_set_pointer(&tasks->by_tid, tid, task);
    return task;
}

void task_rename(struct sampled_task *task, const char *name)
{
    snprintf(task->name, sizeof task->name, "%s", name);
    if (task->tid == task->process->pid || !*task->process->name)
        memcpy(task->process->name, task->name, sizeof task->name);
}

static void free_task(struct sampled_tasks *tasks, struct sampled_task *task)
{
    struct sampled_process *process = task->process;

    if (!--process->thread_count) {
        map_remove(&tasks->processes_by_pid, process->pid);
        process_forget_code(process);
        free(process);
    }
    free(task->timers);
    free(task);
}

void task_remove(struct sampled_tasks *tasks, struct sampled_task *task)
{
    map_remove(&tasks->by_tid, task->tid);
    free_task(tasks, task);
}

void sampled_tasks_free(struct sampled_tasks *tasks)
{
    FOR_EACH_TASK(task, tasks)
    free_task(tasks, task);
    map_free(&tasks->by_tid);
    map_free(&tasks->processes_by_pid);
    code_images_free(&tasks->images);
}

void process_forget_code(struct sampled_process *process)
{
    VECTOR_FOR_EACH(range, &process->code)
        count_user(range, -1);
    VECTOR_FREE(&process->code);
    process->return_points_at = 0;
    process->is_outdated = false;
}

/* The kernel tells of no unmapping, so a range lasts until another takes its place. */
static void replace_range(struct sampled_process *process, struct mapped_range added)
{
    size_t at = BISECT(range, &process->code, range->end <= added.begin);

    while (at < process->code.count && process->code.items[at].begin < added.end) {
        struct mapped_range before = process->code.items[at], after = before;

        count_user(&before, -1);
        VECTOR_REMOVE(&process->code, at);
        before.end = added.begin;
        after.begin = added.end;
        if (before.begin < before.end)
            insert_range(process, at++, before);
        if (after.begin < after.end)
            insert_range(process, at, after);
    }
    insert_range(process, at, added);
}

void process_map_code(struct sampled_tasks *tasks, struct sampled_process *process,
                      const struct mapped_code *mapped)
{
    struct code_image *image = code_image_of(&tasks->images, process->pid, mapped);
    const struct mapped_range *known = process_code_at(process, mapped->begin);
    const uint64_t base = image ? code_image_base(image, mapped) : 0;

    /* A compiler changes the protection of its code all the time, and each change is told. */
    if (!image && known && !known->image && known->end >= mapped->end)
        return;
    if (image && image->return_points)
        process->return_points_at = base + image->return_points;
    replace_range(process,
                  (struct mapped_range){mapped->begin, mapped->end, image, {.base = base}});
}

void process_refresh_code(struct sampled_tasks *tasks, const struct sampled_task *task)
{
    struct sampled_process *process = task->process;

    if (!process->is_outdated)
        return;

    AUTO_FREE char *path = format_string("/proc/%" PRIu32 "/maps", task->tid);
    AUTO_FREE char *line = NULL;
    FILE *maps = fopen(path, "re");

    process->is_outdated = false;
    if (!maps)
        return;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        struct mapped_code mapped = {0};
        unsigned major, minor;
        char access[5];
        int path_at = 0;

        line[strcspn(line, "\n")] = '\0';
        /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &mapped.begin, &mapped.end, access, &mapped.file_offset, &major, &minor,
                   &mapped.inode, &path_at) != 7 ||
            access[2] != 'x')
            continue;
        mapped.device = makedev(major, minor);
        mapped.path = line + path_at;
        process_map_code(tasks, process, &mapped);
    }
    fclose(maps);
}

struct mapped_range *process_code_at(const struct sampled_process *process, uint64_t address)
{
    const size_t at = BISECT(range, &process->code, range->end <= address);

    return at < process->code.count && process->code.items[at].begin <= address
               ? &process->code.items[at]
               : NULL;
}

size_t process_read(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    const ssize_t count = process_vm_readv((pid_t)tid, &(struct iovec){bytes, size}, 1,
                                           &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);

    return count < 0 ? 0 : count;
}

bool task_is_alive(uint32_t tid, char name[TASK_NAME_SIZE])
{
    AUTO_FREE char *path = format_string("/proc/%" PRIu32 "/task/%" PRIu32 "/stat", tid, tid);
    char line[256];

    read_first_line(path, line, sizeof line);

    const char *open = strchr(line, '('), *field = strrchr(line, ')');
    if (!open || !field)
        return false;
    snprintf(name, TASK_NAME_SIZE, "%.*s", (int)(field - open - 1), open + 1);
    /* The state, five ids, and then the flags. */
    for (int skipped = 0; field && skipped < 7; skipped++)
        field = strchr(field + 1, ' ');
    return field && !(strtoul(field, NULL, 10) & TASK_IS_EXITING);
}
