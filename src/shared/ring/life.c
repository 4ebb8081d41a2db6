#include "shared/ring/life.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/shm.h>

static struct {
    int id;
    size_t size; /* 0 in a process that has set none */
    pid_t creator;
} landmark;

void life_set_landmark(int segment)
{
    struct shmid_ds status = {0};

    if (shmctl(segment, SHM_STAT_ANY, &status) == segment)
        landmark = (__typeof__(landmark)){segment, status.shm_segsz, status.shm_cpid};
}

bool life_can_be_seen(void)
{
    struct shmid_ds status = {0};

    return !landmark.size ||
           (shmctl(landmark.id, SHM_STAT_ANY, &status) == landmark.id &&
            status.shm_segsz == landmark.size && status.shm_cpid == landmark.creator);
}

uint32_t life_token_of(int segment, void *mapping)
{
    if (!mapping)
        return LIFE_UNKNOWN;
    madvise(mapping, 1, MADV_DONTFORK);
    return (uint32_t)segment + 1;
}

uint32_t life_token_create(void)
{
    const int id = life_can_be_seen() ? shmget(IPC_PRIVATE, LIFE_TOKEN_SIZE, 0400) : -1;

    if (id < 0)
        return LIFE_UNKNOWN;

    void *address = shmat(id, NULL, SHM_RDONLY);
    shmctl(id, IPC_RMID, NULL);
    return life_token_of(id, address == (void *)-1 ? NULL : address);
}

bool life_has_ended(uint32_t token)
{
    struct shmid_ds status;

    /* Another user's token gives EACCES for as long as it exists. */
    return token && token != LIFE_UNKNOWN && shmctl((int)(token - 1), IPC_STAT, &status) != 0 &&
           (errno == EINVAL || errno == EIDRM) && life_can_be_seen();
}
