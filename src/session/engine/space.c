#include "session/engine/space.h"

#include "session/discovery/procfs.h"
#include "session/engine/internal.h"
#include "shared/ring/futex.h"
#include "shared/ring/life.h"

#include <sys/eventfd.h>
#include <sys/mman.h>

enum {
    /* Anybody may ring root's bell, so it is answered no more often than this. */
    BELL_REST_US = 5000,
};

static void *answer_bell(void *argument)
{
    struct ipc_space *space = argument;

    for (uint32_t seen = 0; !LOAD(&space->is_closing, SEQ_CST);) {
        futex_wait(&space->bell->rings, seen, WAIT_FOREVER);
        seen = LOAD(&space->bell->rings, SEQ_CST);
        eventfd_write(space->alarm, 1);
        if (!LOAD(&space->is_closing, SEQ_CST))
            usleep(BELL_REST_US);
    }
    return NULL;
}

static struct error *open_bell(struct ipc_space *space)
{
    const struct segment_order order = {IPC_PRIVATE, BELL_SIZE, space->is_open_to_all ? 0666 : 0600,
                                        space->table.owner, false};

    space->bell = segment_table_create(&space->table, &order, &space->bell_segment);
    if (!space->bell)
        return shared_memory_error(errno, "programs to call their tracer");

    const int failure = start_quiet_thread(&space->bell_thread, answer_bell, space);
    if (failure)
        shmdt(TAKE(space->bell));
    return failure ? error_system(failure, "Cannot start a thread") : NULL;
}

static void close_bell(struct ipc_space *space)
{
    STORE(&space->is_closing, true, SEQ_CST);
    do
        futex_ring(&space->bell->rings);
    while (pthread_tryjoin_np(space->bell_thread, NULL) != 0 && usleep(50) <= 0);
    shmdt(space->bell);
}

/* As life_token_create() makes it. */
static void make_life_token(struct ipc_space *space)
{
    const struct segment_order order = {IPC_PRIVATE, LIFE_TOKEN_SIZE, 0600, space->table.owner,
                                        false};
    int id;

    space->life_mapping = segment_table_create(&space->table, &order, &id);
    space->life = space->life_mapping ? (uint32_t)id + 1 : LIFE_UNKNOWN;
    if (space->life_mapping)
        madvise(space->life_mapping, 1, MADV_DONTFORK);
}

DEFINE_CLEANUP(struct ipc_space *, space_close)

static struct error *open_space(const struct ipc_space *draft, struct ipc_space **opened)
{
    AUTO(space_close) struct ipc_space *space = copy_bytes(draft, sizeof *draft);

    space->arrivals = ARRIVAL_PIPE_CLOSED;
    make_life_token(space);
    TRY(open_bell(space));
    *opened = TAKE(space);
    return NULL;
}

struct error *space_open_own(bool is_open_to_all, int alarm, struct ipc_space **space)
{
    return open_space(
        &(struct ipc_space){segment_table_own(), .is_open_to_all = is_open_to_all, .alarm = alarm},
        space);
}

struct error *space_open_container(struct segment_table *table, pid_t resident, uint32_t container,
                                   int alarm, struct ipc_space **space)
{
    return open_space(&(struct ipc_space){*table, container, procfs_container_name(resident),
                                          .is_open_to_all = true, .alarm = alarm},
                      space);
}

void space_let_go(struct ipc_space *space)
{
    if (!--space->buffers && space->is_left)
        eventfd_write(space->alarm, 1);
}

void space_close(struct ipc_space *space)
{
    if (space->bell)
        close_bell(space);
    if (space->rules)
        shmdt(space->rules);
    if (space->life_mapping)
        shmdt(space->life_mapping);
    segment_table_close(&space->table);
    free(space->name);
    free(space);
}

unsigned space_count_users(const struct ipc_space *space, int segment, unsigned held)
{
    struct shmid_ds status;

    return segment_table_status(&space->table, segment, &status) && status.shm_nattch > held
               ? status.shm_nattch - held
               : 0;
}
