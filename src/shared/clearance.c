#include "shared/clearance.h"

#include "shared/loader_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* In /proc/PID/stat, counted from 1. */
    NAME_FIELD = 2,
    START_TIME_FIELD = 22,
};

/* A namespace's number is used again, so the name also has the time when the container began. */
bool verdict_file_of_container(uint32_t own_filters, struct verdict_file *file)
{
    struct stat status;
    char text[512];

    if (own_filters == FILTER_COUNT_UNKNOWN ||
        seccomp_count_filters("/proc/1/status") != own_filters)
        return false;

    const char *at = strrchr(loader_read_text("/proc/1/stat", text, sizeof text), ')');
    for (int field = NAME_FIELD; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');

    const int pids = loader_open("/proc/self/ns/pid", 0);
    if (pids < 0)
        return false;

    const bool is_known = at && fstat(pids, &status) == 0;
    loader_close(pids);
    file->filters = own_filters;
    if (is_known)
        snprintf(file->name, sizeof file->name, "filters-%lu-%llu-%u", (unsigned long)status.st_ino,
                 strtoull(at, NULL, 10), own_filters);
    return is_known;
}
