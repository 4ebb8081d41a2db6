#include "session/discovery/segment_table.h"

#include "session/discovery/procfs.h"
#include "session/discovery/side_process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

struct segment_call {
    int (*run)(struct segment_call *call); /* gives 0 or an errno */
    const struct segment_table *table;
    int id;
    struct shmid_ds *status;
    const struct segment_order *order;
    segment_vector *list;
    void *address;
    int (*attempt)(struct segment_call *call); /* for run_with_access() */
};

static int run_call(void *argument)
{
    struct segment_call *call = argument;

    return call->run(call);
}

static bool perform(struct segment_call *call)
{
    const struct segment_table *table = call->table;
    const int failure = table->ipc < 0 ? call->run(call)
                                       : side_process_run(table->users, table->ipc, run_call, call);

    errno = failure;
    return !failure;
}

/* Unlike libc's seteuid(), this changes one thread. */
static int run_as(uid_t user, int (*run)(struct segment_call *), struct segment_call *call)
{
    const uid_t own = geteuid();

    if (user != own && syscall(SYS_setresuid, -1, user, -1) != 0)
        return errno;

    const int failure = run(call);
    if (user != own)
        syscall(SYS_setresuid, -1, own, -1);
    return failure;
}

/* Root can do as a segment's owner what it has no capability to do as itself. */
static int run_with_access(struct segment_call *call)
{
    const int failure = call->attempt(call);
    struct shmid_ds status;

    if ((failure != EACCES && failure != EPERM) || geteuid() || !segment_status(call->id, &status))
        return failure;
    return run_as(status.shm_perm.cuid, call->attempt, call);
}

struct segment_table segment_table_own(void)
{
    return (struct segment_table){-1, -1, geteuid(), false};
}

static int do_nothing(struct segment_call *call)
{
    (void)call;
    return 0;
}

int segment_table_open(pid_t pid, struct segment_table *table)
{
    struct segment_call trial = {do_nothing, .table = table};

    *table = (struct segment_table){procfs_open(pid, "ns/ipc", O_RDONLY), -1, 0, false};
    if (table->ipc < 0)
        return errno;
    /* A user may enter what belongs to a user namespace of their own making, from inside that. */
    if (!perform(&trial) && errno == EPERM) {
        table->users = ioctl(table->ipc, NS_GET_USERNS);
        if (table->users < 0 || !perform(&trial))
            errno = EPERM;
    }

    const int failure = errno;
    if (failure)
        segment_table_close(table);
    else
        segment_table_choose_owner(table, pid);
    return failure;
}

static bool belongs_to_own_users(const struct segment_table *table)
{
    AUTO_CLOSE int users = ioctl(table->ipc, NS_GET_USERNS);
    struct stat theirs, own;

    return users < 0 || fstat(users, &theirs) != 0 || stat("/proc/self/ns/user", &own) != 0 ||
           theirs.st_ino == own.st_ino;
}

/* From inside, the caller becomes root if the container has one, and else stays who they are. */
bool segment_table_choose_owner(struct segment_table *table, pid_t resident)
{
    const uid_t before = table->owner;

    table->owner_is_provisional = false;
    if (table->users >= 0)
        table->owner = 0;
    else if (belongs_to_own_users(table) ||
             (table->owner_is_provisional = !procfs_first_user(resident, &table->owner)))
        table->owner = geteuid();
    return table->owner != before;
}

void segment_table_close(struct segment_table *table)
{
    close_cleanup(&table->ipc);
    close_cleanup(&table->users);
    table->ipc = table->users = -1;
}

static int list(struct segment_call *call)
{
    for (struct segment_scan scan = {0}; segment_scan_next(&scan);)
        *VECTOR_ADD(call->list) = (struct segment_entry){scan.id, scan.status};
    return 0;
}

void segment_table_list(const struct segment_table *table, segment_vector *segments)
{
    perform(&(struct segment_call){list, table, .list = segments});
}

static int read_status(struct segment_call *call)
{
    return segment_status(call->id, call->status) ? 0 : errno;
}

bool segment_table_status(const struct segment_table *table, int id, struct shmid_ds *status)
{
    return perform(&(struct segment_call){read_status, table, id, .status = status});
}

/*
 * A shortage of huge pages raises SIGBUS, so those are refused. Advice about one small page cannot
 * be given for them. It splits any other mapping into two attachments, so that is mapped afresh.
 */
static int attach_as_is(struct segment_call *call)
{
    void *address = segment_attach(call->id, 0, call->status);

    if (!address)
        return errno;
    if (madvise(address, 1, MADV_DONTFORK) != 0 ||
        shmat(call->id, address, SHM_REMAP) == (void *)-1) {
        shmdt(address);
        return EINVAL;
    }
    madvise(address, call->status->shm_segsz, MADV_DONTDUMP);
    call->address = address;
    return 0;
}

void *segment_table_attach(const struct segment_table *table, int id, struct shmid_ds *status)
{
    struct segment_call call = {run_with_access, table, id, status, .attempt = attach_as_is};

    return perform(&call) ? call.address : NULL;
}

static int remove_as_is(struct segment_call *call)
{
    return shmctl(call->id, IPC_RMID, NULL) == 0 ? 0 : errno;
}

void segment_table_remove(const struct segment_table *table, int id)
{
    perform(&(struct segment_call){run_with_access, table, id, .attempt = remove_as_is});
}

static int create_as_is(struct segment_call *call)
{
    const struct segment_order *order = call->order;

    call->address =
        segment_create(order->key, order->size, order->mode, order->persists, &call->id);
    return call->address ? 0 : errno;
}

static int create(struct segment_call *call)
{
    const int failure = run_as(call->order->creator, create_as_is, call);

    return failure == EINVAL && call->table->users >= 0 ? create_as_is(call) : failure;
}

void *segment_table_create(const struct segment_table *table, const struct segment_order *order,
                           int *id)
{
    struct segment_call call = {create, table, -1, .order = order};

    perform(&call);
    *id = call.id;
    return call.address;
}
