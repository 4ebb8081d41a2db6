/* What /proc tells of another process. It may end at any time, and then these find nothing. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef VECTOR(pid_t) pid_vector;

void procfs_list_all(pid_vector *pids);
/* Those of the caller's first thread, which is also the one that adopts orphans. */
void procfs_list_descendants(pid_vector *pids);
void procfs_list_descendants_of(pid_t ancestor, pid_vector *pids);
void procfs_list_threads(pid_t pid, pid_vector *threads);
/* One through which /proc shows the process. The first may have ended before the others. */
pid_t procfs_living_thread(pid_t pid);
/* The letter that `ps` shows, or 0 if there is no such thread. */
char procfs_state(pid_t thread);
/* False if /proc is that of another PID namespace, so that its ids are no use for system calls. */
bool procfs_is_own(void);

/* These two take a path below /proc/PID. */
int procfs_open(pid_t pid, const char *path, int flags);
bool procfs_stat(pid_t pid, const char *path, struct stat *status);

/* Each gives 0 if it cannot tell. */
uint32_t procfs_ipc_namespace(pid_t pid);
/* A hash of how much it has mapped: in all, as code and as data. A kernel thread has none. */
uint64_t procfs_memory_shape(pid_t pid);
uint64_t procfs_program_inode(pid_t pid);
/* Its id in its own PID namespace. */
pid_t procfs_inner_pid(pid_t pid);
/* The soft value of RLIMIT_LOCKS. */
uint64_t procfs_lock_limit(pid_t pid);

/* Whether it is in a wait that no signal ends, as for a disk. */
bool procfs_is_uninterruptible(pid_t pid);

/* The caller's, if it cannot tell. */
uid_t procfs_effective_user(pid_t pid);
uint32_t procfs_count_filters(pid_t pid);
/* The lowest user of its user namespace, by their number out here. False if it has none. */
bool procfs_first_user(pid_t pid, uid_t *user);

/* These are to be freed. The variable is NULL if it is unset or empty. */
char *procfs_variable(pid_t pid, const char *name);
char *procfs_command(pid_t pid);
char *procfs_name(pid_t pid);
/* What follows the label, such as "Tgid:", in its file `status`; or NULL. */
char *procfs_status(pid_t pid, const char *label);
/* "NAME (process PID)". */
char *procfs_describe(pid_t pid);
/* Its service or container as its cgroup names it, or else the program's name. Fit for a path. */
char *procfs_container_name(pid_t pid);

/* What the probe has mapped there. */
struct probe_mappings {
    bool has_library; /* a static program shows none */
    bool has_standin;
    int registry;             /* its segment, or -1 */
    uintptr_t clearance_page; /* or 0 */
};

struct probe_mappings procfs_find_probe(pid_t pid);
