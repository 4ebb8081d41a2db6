#include "session/engine/ipc_namespace.h"

#include "session/discovery/procfs.h"
#include "session/drain/drain.h"
#include "shared/ring/futex.h"
#include "shared/ring/life.h"

#include <sys/eventfd.h>

enum {
    /* Anybody may ring root's bell, so it is answered no more often than this. */
    BELL_REST_US = 5000,
};

struct error *shared_memory_error(int number, const char *purpose)
{
    struct error *error = error_system(number, "Cannot make shared memory for %s", purpose);

    switch (number) {
    case ENOSPC:
        return error_remedy(error, "Raise kernel.shmmni and kernel.shmall with sysctl, or remove "
                                   "unused segments (`ipcs -m` lists them).");
    case EINVAL:
        return error_remedy(error, "Raise kernel.shmmax with sysctl, or ask for smaller buffers.");
    case ENOMEM:
        return error_remedy(error, "Raise `ulimit -v`, or ask for smaller buffers.");
    default:
        return error_remedy(error, "Allow System V shared memory in this container or sandbox.");
    }
}

static void *answer_bell(void *argument)
{
    struct ipc_namespace *ipc = argument;

    for (uint32_t seen = 0; !LOAD(&ipc->is_closing, SEQ_CST);) {
        futex_wait(&ipc->bell->rings, seen, WAIT_FOREVER);
        seen = LOAD(&ipc->bell->rings, SEQ_CST);
        eventfd_write(ipc->alarm, 1);
        if (!LOAD(&ipc->is_closing, SEQ_CST))
            usleep(BELL_REST_US);
    }
    return NULL;
}

static struct error *open_bell(struct ipc_namespace *ipc)
{
    const struct segment_order order = {IPC_PRIVATE, BELL_SIZE, ipc->is_open_to_all ? 0666 : 0600,
                                        ipc->table.owner, false};

    ipc->bell = segment_table_create(&ipc->table, &order, &ipc->bell_segment);
    if (!ipc->bell)
        return shared_memory_error(errno, "programs to call their tracer");

    const int failure = start_quiet_thread(&ipc->bell_thread, answer_bell, ipc);
    if (failure)
        shmdt(TAKE(ipc->bell));
    return failure ? error_system(failure, "Cannot start a thread") : NULL;
}

static void close_bell(struct ipc_namespace *ipc)
{
    STORE(&ipc->is_closing, true, SEQ_CST);
    do
        futex_ring(&ipc->bell->rings);
    while (pthread_tryjoin_np(ipc->bell_thread, NULL) != 0 && usleep(50) <= 0);
    shmdt(ipc->bell);
}

static void make_life_token(struct ipc_namespace *ipc)
{
    const struct segment_order order = {IPC_PRIVATE, LIFE_TOKEN_SIZE, 0600, ipc->table.owner,
                                        false};
    int id = -1;

    ipc->life_mapping = segment_table_create(&ipc->table, &order, &id);
    ipc->life = life_token_of(id, ipc->life_mapping);
}

DEFINE_CLEANUP(struct ipc_namespace *, namespace_close)

static struct error *open_namespace(const struct ipc_namespace *draft,
                                    struct ipc_namespace **opened)
{
    AUTO(namespace_close) struct ipc_namespace *ipc = copy_bytes(draft, sizeof *draft);

    ipc->arrivals = ARRIVAL_PIPE_CLOSED;
    make_life_token(ipc);
    TRY(open_bell(ipc));
    *opened = TAKE(ipc);
    return NULL;
}

struct error *namespace_open_own(bool is_open_to_all, int alarm, struct ipc_namespace **ipc)
{
    return open_namespace(&(struct ipc_namespace){segment_table_own(),
                                                  .is_open_to_all = is_open_to_all, .alarm = alarm},
                          ipc);
}

struct error *namespace_open_container(struct segment_table *table, pid_t resident,
                                       uint32_t container, int alarm, struct ipc_namespace **ipc)
{
    return open_namespace(&(struct ipc_namespace){*table, container,
                                                  procfs_container_name(resident),
                                                  .is_open_to_all = true, .alarm = alarm},
                          ipc);
}

void namespace_let_go(struct ipc_namespace *ipc)
{
    if (!--ipc->buffers && ipc->is_left)
        eventfd_write(ipc->alarm, 1);
}

void namespace_close(struct ipc_namespace *ipc)
{
    if (ipc->bell)
        close_bell(ipc);
    if (ipc->rules)
        shmdt(ipc->rules);
    if (ipc->life_mapping)
        shmdt(ipc->life_mapping);
    segment_table_close(&ipc->table);
    free(ipc->name);
    free(ipc);
}

unsigned namespace_count_users(const struct ipc_namespace *ipc, int segment, unsigned held)
{
    struct shmid_ds status;

    return segment_table_status(&ipc->table, segment, &status) && status.shm_nattch > held
               ? status.shm_nattch - held
               : 0;
}
