#include "session/trigger/deaths.h"

#include "base/map.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* Linux 6.15's struct pidfd_info, which keeps the status after the parent has collected it. */
struct process_info {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t status;
};
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)

enum {
    INFO_HAS_STATUS = 8,
    /* In /proc/PID/stat, counted from 1. */
    STAT_STATE_FIELD = 3,
    STAT_STATUS_FIELD = 52,
};

struct watched {
    int descriptor;
    struct death death;
};

struct deathwatch {
    struct engine *engine;
    int poller;
    uint64_t arrivals;
    struct map seen;    /* from a registry and a place in it, to the process that had it last */
    struct map watched; /* by process id */
    size_t most_watched;
    VECTOR(struct death) missed;
};

struct process_stat {
    char name[16];
    bool is_zombie;
    int status;
};

static bool read_stat(pid_t pid, struct process_stat *stat)
{
    AUTO_CLOSE int file = procfs_open(pid, "stat", O_RDONLY);
    char text[2048] = "";

    if (file < 0 || read(file, text, sizeof text - 1) <= 0)
        return false;

    const char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || at <= name || !at[1])
        return false;
    *stat = (struct process_stat){.is_zombie = at[2] == 'Z'};
    memcpy(stat->name, name + 1, at - name <= (long)sizeof stat->name ? at - name - 1 : 0);
    for (int field = STAT_STATE_FIELD; at && field <= STAT_STATUS_FIELD; field++)
        at = strchr(at + 1, ' ');
    stat->status = at ? (int)strtol(at, NULL, 10) : 0;
    return at;
}

static void learn_status(struct watched *watched)
{
    struct process_info info = {.mask = INFO_HAS_STATUS};
    struct death *death = &watched->death;
    struct process_stat stat;

    /* If the descriptor's process still exists afterwards, /proc showed no other with its id. */
    if (read_stat(death->pid, &stat) &&
        (syscall(SYS_pidfd_send_signal, watched->descriptor, 0, NULL, 0) == 0 || errno == EPERM)) {
        death->is_known = true;
        death->status = stat.status;
    } else if (ioctl(watched->descriptor, GET_PROCESS_INFO, &info) == 0) {
        death->is_known = info.mask & INFO_HAS_STATUS;
        death->status = info.status;
    }
}

/* False if a program that has only just started cannot be watched. */
static bool admit(struct deathwatch *watch, const struct arrival *arrival, bool is_new)
{
    AUTO_CLOSE int descriptor = (int)syscall(SYS_pidfd_open, arrival->pid, 0);
    struct process_stat stat = {0};

    if (descriptor < 0 || watch->watched.count >= watch->most_watched)
        return !is_new && errno == ESRCH;

    /* The id may be stale, or of another PID namespace, and so name a stranger. */
    const bool was_running = read_stat(arrival->pid, &stat) && !stat.is_zombie;
    if (!(was_running && arrival_is_present(arrival)) && !is_new)
        return true;

    struct watched *watched = NEW(struct watched);
    *watched = (struct watched){descriptor, {.pid = arrival->pid}};
    memcpy(watched->death.name, stat.name, sizeof stat.name);
    if (epoll_ctl(watch->poller, EPOLL_CTL_ADD, descriptor,
                  &(struct epoll_event){EPOLLIN, {.ptr = watched}}) != 0) {
        free(watched);
        return false;
    }
    descriptor = -1;
    map_set_pointer(&watch->watched, arrival->pid, watched);
    return true;
}

static void find_programs(struct deathwatch *watch, bool is_first_look)
{
    arrival_vector arrivals = {0};
    struct map seen = {0};

    watch->arrivals = watch->engine->arrivals;
    engine_list_arrivals(watch->engine, &arrivals);
    VECTOR_FOR_EACH(arrival, &arrivals) {
        const uint64_t place = map_pair(arrival->registry, arrival->place);

        map_set(&seen, place, arrival->pid);
        if (map_get(&watch->seen, place) != (uint64_t)arrival->pid &&
            !map_get(&watch->watched, arrival->pid) && !admit(watch, arrival, !is_first_look))
            VECTOR_ADD(&watch->missed)->pid = arrival->pid;
    }
    map_free(&watch->seen);
    watch->seen = seen;
    VECTOR_FREE(&arrivals);
}

struct error *deathwatch_open(struct engine *engine, struct deathwatch **opened)
{
    const int poller = epoll_create1(EPOLL_CLOEXEC);
    struct rlimit limit;

    if (poller < 0)
        return error_system(errno, "Cannot watch programs");
    getrlimit(RLIMIT_NOFILE, &limit);
    *opened = NEW(struct deathwatch);
    /* The drains and the clients need descriptors too. */
    **opened = (struct deathwatch){engine, poller, .most_watched = limit.rlim_cur / 4};
    find_programs(*opened, true);
    return NULL;
}

void deathwatch_close(struct deathwatch *watch)
{
    for (size_t index = 0; index < watch->watched.capacity; index++) {
        AUTO_FREE struct watched *watched = (void *)(uintptr_t)watch->watched.entries[index].value;

        if (watched)
            close(watched->descriptor);
    }
    map_free(&watch->watched);
    map_free(&watch->seen);
    VECTOR_FREE(&watch->missed);
    close(watch->poller);
    free(watch);
}

int deathwatch_descriptor(const struct deathwatch *watch)
{
    return watch->poller;
}

bool deathwatch_next(struct deathwatch *watch, struct death *death)
{
    struct epoll_event event;

    if (watch->arrivals != watch->engine->arrivals)
        find_programs(watch, false);
    if (watch->missed.count) {
        *death = watch->missed.items[--watch->missed.count];
        return true;
    }
    if (epoll_wait(watch->poller, &event, 1, 0) != 1)
        return false;

    AUTO_FREE struct watched *watched = event.data.ptr;
    learn_status(watched);
    *death = watched->death;
    map_remove(&watch->watched, death->pid);
    epoll_ctl(watch->poller, EPOLL_CTL_DEL, watched->descriptor, NULL);
    close(watched->descriptor);
    return true;
}
