#include "sources/kernel/tasks.h"

#include "sources/kernel/tracefs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

bool task_read(int32_t tid, struct task_status *status)
{
    AUTO_FREE char *stat = tracefs_read(AT_FDCWD, "/proc/%d/task/%d/stat", tid, tid);
    AUTO_FREE char *details = stat ? tracefs_read(AT_FDCWD, "/proc/%d/status", tid) : NULL;

    if (!details)
        return false;

    /* A name may hold any character, so its end is the last parenthesis. */
    const char *name = strchr(stat, '('), *name_end = strrchr(stat, ')');
    const char *group = strstr(details, "\nTgid:");

    *status = (struct task_status){.task.tid = tid};
    if (!name || !name_end || !group)
        return false;
    snprintf(status->task.name, TASK_NAME_SIZE, "%.*s", (int)(name_end - name - 1), name + 1);
    return sscanf(group, " Tgid: %d", &status->task.pid) == 1 &&
           sscanf(name_end, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d",
                  &status->state, &status->parent, &status->task.priority) == 3;
}

static void list_numbers(const char *path, id_vector *numbers)
{
    DIR *entries = opendir(path);

    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (atoi(entry->d_name) > 0)
            *VECTOR_ADD(numbers) = atoi(entry->d_name);
    closedir(entries);
}

void list_threads_of(int32_t pid, id_vector *tids)
{
    AUTO_FREE char *path = format_string("/proc/%d/task", pid);

    list_numbers(path, tids);
}

void list_all_threads(id_vector *tids)
{
    AUTO_IDS id_vector pids = {0};

    list_numbers("/proc", &pids);
    VECTOR_FOR_EACH(pid, &pids)
        list_threads_of(*pid, tids);
}
