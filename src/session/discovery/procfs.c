#include "session/discovery/procfs.h"

#include "base/hash.h"
#include "base/starts_with.h"
#include "shared/registry.h"
#include "shared/seccomp.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

enum {
    LONGEST_CONTAINER_NAME = 40
};

/* Fields of /proc/PID/statm. */
enum {
    STATM_SIZE = 0,
    STATM_TEXT = 3,
    STATM_DATA = 5,
    STATM_FIELDS,
};

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

static FILE *open_stream(pid_t pid, const char *path)
{
    AUTO_FREE char *whole = format_string("/proc/%d/%s", pid, path);

    return fopen(whole, "re");
}

/* The rest of the first entry that starts so, to be freed; or NULL. */
static char *find_entry(pid_t pid, const char *path, char separator, const char *start)
{
    AUTO(fclose) FILE *file = open_stream(pid, path);
    AUTO_FREE char *entry = NULL;
    ssize_t length;

    for (size_t size = 0; file && (length = getdelim(&entry, &size, separator, file)) > 0;) {
        if (starts_with(entry, start))
            return copy_bytes(entry + strlen(start),
                              length - strlen(start) - (entry[length - 1] == separator));
    }
    return NULL;
}

static void list_numbers(const char *folder, pid_vector *numbers)
{
    AUTO(closedir) DIR *stream = opendir(folder);

    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        if (isdigit((unsigned char)*entry->d_name))
            *VECTOR_ADD(numbers) = (pid_t)strtol(entry->d_name, NULL, 10);
    }
}

void procfs_list_all(pid_vector *pids)
{
    list_numbers("/proc", pids);
}

static pid_t own_number(void)
{
    char link[16] = "";

    return readlink("/proc/self", link, sizeof link - 1) > 0 ? (pid_t)strtol(link, NULL, 10) : 0;
}

static void add_listed(char *list, pid_vector *pids)
{
    for (char *at = list; at && isdigit((unsigned char)*at); at += *at == ' ')
        *VECTOR_ADD(pids) = (pid_t)strtol(at, &at, 10);
}

void procfs_list_threads(pid_t pid, pid_vector *threads)
{
    AUTO_FREE char *folder = format_string("/proc/%d/task", pid);

    list_numbers(folder, threads);
}

static void add_children(pid_t parent, pid_vector *pids)
{
    pid_vector threads = {0};

    procfs_list_threads(parent, &threads);
    VECTOR_FOR_EACH(thread, &threads) {
        AUTO_FREE char *path = format_string("task/%d/children", *thread);
        AUTO_FREE char *list = find_entry(parent, path, '\n', "");

        add_listed(list, pids);
    }
    VECTOR_FREE(&threads);
}

void procfs_list_descendants(pid_vector *pids)
{
    AUTO_FREE char *path = format_string("task/%d/children", own_number());
    AUTO_FREE char *own = find_entry(own_number(), path, '\n', "");

    add_listed(own, pids);
    for (size_t index = 0; index < pids->count; index++)
        add_children(pids->items[index], pids);
}

void procfs_list_descendants_of(pid_t ancestor, pid_vector *pids)
{
    add_children(ancestor, pids);
    for (size_t index = 0; index < pids->count; index++)
        add_children(pids->items[index], pids);
}

bool procfs_is_own(void)
{
    return own_number() == getpid();
}

int procfs_open(pid_t pid, const char *path, int flags)
{
    AUTO_FREE char *whole = format_string("/proc/%d/%s", pid, path);

    return open(whole, flags | O_CLOEXEC);
}

bool procfs_stat(pid_t pid, const char *path, struct stat *status)
{
    AUTO_FREE char *whole = format_string("/proc/%d/%s", pid, path);

    return stat(whole, status) == 0;
}

uint32_t procfs_ipc_namespace(pid_t pid)
{
    struct stat status;

    return procfs_stat(pid, "ns/ipc", &status) ? (uint32_t)status.st_ino : 0;
}

uint64_t procfs_memory_shape(pid_t pid)
{
    AUTO_CLOSE int file = procfs_open(pid, "statm", O_RDONLY);
    char text[160] = "", *at = text;
    uint64_t pages[STATM_FIELDS];

    if (file < 0 || read(file, text, sizeof text - 1) <= 0)
        return 0;
    for (size_t field = 0; field < STATM_FIELDS; field++)
        pages[field] = strtoull(at, &at, 10);
    return pages[STATM_SIZE]
               ? hash_pair(pages[STATM_SIZE], pages[STATM_TEXT] << 40 ^ pages[STATM_DATA]) | 1
               : 0;
}

/* The file's server may have died, so it is not asked. */
uint64_t procfs_program_inode(pid_t pid)
{
    AUTO_FREE char *path = format_string("/proc/%d/exe", pid);
    struct statx status;

    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &status) == 0 ? status.stx_ino : 0;
}

char procfs_state(pid_t thread)
{
    AUTO_FREE char *state = find_entry(thread, "status", '\n', "State:\t");

    return (char)(state ? *state : 0);
}

bool procfs_is_uninterruptible(pid_t pid)
{
    return procfs_state(pid) == 'D';
}

pid_t procfs_living_thread(pid_t pid)
{
    pid_vector threads = {0};

    if (procfs_state(pid) == 'Z')
        procfs_list_threads(pid, &threads);

    const pid_t living = threads.count > 1 ? threads.items[1] : pid;
    VECTOR_FREE(&threads);
    return living;
}

pid_t procfs_inner_pid(pid_t pid)
{
    AUTO_FREE char *ids = find_entry(pid, "status", '\n', "NSpid:");
    const char *last = ids ? strrchr(ids, '\t') : NULL;

    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

uid_t procfs_effective_user(pid_t pid)
{
    AUTO_FREE char *ids = find_entry(pid, "status", '\n', "Uid:\t");
    const char *second = ids ? strchr(ids, '\t') : NULL;

    return second ? strtoul(second, NULL, 10) : geteuid();
}

uint64_t procfs_lock_limit(pid_t pid)
{
    AUTO_FREE char *limits = find_entry(pid, "limits", '\n', "Max file locks");

    return limits ? strtoull(limits, NULL, 10) : 0;
}

uint32_t procfs_count_filters(pid_t pid)
{
    AUTO_FREE char *path = format_string("/proc/%d/status", pid);

    return seccomp_count_filters(path);
}

bool procfs_first_user(pid_t pid, uid_t *user)
{
    AUTO(fclose) FILE *map = open_stream(pid, "uid_map");
    AUTO_FREE char *line = NULL;
    unsigned long lowest = ULONG_MAX;

    for (size_t size = 0; map && getline(&line, &size, map) > 0;) {
        char *rest;
        const unsigned long first = strtoul(line, &rest, 10);

        if (first < lowest) {
            lowest = first;
            *user = strtoul(rest, NULL, 10);
        }
    }
    return lowest != ULONG_MAX;
}

char *procfs_variable(pid_t pid, const char *name)
{
    AUTO_FREE char *start = format_string("%s=", name);
    AUTO_FREE char *value = find_entry(pid, "environ", 0, start);

    return value && *value ? TAKE(value) : NULL;
}

char *procfs_command(pid_t pid)
{
    return find_entry(pid, "cmdline", 0, "") ?: copy_string("");
}

char *procfs_name(pid_t pid)
{
    return find_entry(pid, "comm", '\n', "") ?: copy_string("");
}

char *procfs_status(pid_t pid, const char *label)
{
    AUTO_FREE char *value = find_entry(pid, "status", '\n', label);

    return value ? copy_string(value + strspn(value, " \t")) : NULL;
}

char *procfs_describe(pid_t pid)
{
    AUTO_FREE char *name = find_entry(pid, "comm", '\n', "");

    return format_string("%s (process %d)", name ?: "A program", pid);
}

char *procfs_container_name(pid_t pid)
{
    AUTO_FREE char *group = find_entry(pid, "cgroup", '\n', "0::");
    AUTO_FREE char *own = find_entry(own_number(), "cgroup", '\n', "0::");
    AUTO_FREE char *program = find_entry(pid, "comm", '\n', "");
    const char *leaf = group && own && strcmp(group, own) != 0 ? strrchr(group, '/') : NULL;
    char *name =
        format_string("%.*s", LONGEST_CONTAINER_NAME, leaf && leaf[1] ? leaf + 1 : program ?: "");

    for (char *at = name; *at; at++) {
        if (!isascii(*at) || !(isalnum(*at) || (at != name && strchr(".-@", *at))))
            *at = '_';
    }
    return name;
}

struct probe_mappings procfs_find_probe(pid_t pid)
{
    AUTO(fclose) FILE *maps = open_stream(pid, "maps");
    AUTO_FREE char *line = NULL;
    const uintptr_t page = sysconf(_SC_PAGESIZE);
    struct probe_mappings found = {.registry = -1};

    for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
        char *rest;
        const uintptr_t start = strtoull(line, &rest, 16);
        const uintptr_t length = strtoull(rest + 1, &rest, 16) - start;
        int inode_at = 0;

        found.has_library |= strstr(rest, "/libsillage.so") != NULL;
        found.has_standin |= strstr(rest, "/liblttng-ust.so") != NULL;
        if (length == page && starts_with(rest, " -w-p"))
            found.clearance_page = start;
        /* A segment's mapping shows its id as the inode's number. */
        if (length == (REGISTRY_SHARED_SIZE + page - 1) / page * page && strstr(rest, " /SYSV") &&
            sscanf(rest, "%*s %*s %*s %n", &inode_at) == 0)
            found.registry = (int)strtol(rest + inode_at, NULL, 10);
    }
    return found;
}
