#include "ring/life.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/shm.h>

uint32_t life_token_create(void)
{
    const int id = shmget(IPC_PRIVATE, LIFE_TOKEN_SIZE, 0400);

    if (id < 0)
        return LIFE_UNKNOWN;

    void *address = shmat(id, NULL, SHM_RDONLY);
    shmctl(id, IPC_RMID, NULL);
    if (address == (void *)-1)
        return LIFE_UNKNOWN;
    madvise(address, 1, MADV_DONTFORK);
    return (uint32_t)id + 1;
}

bool life_has_ended(uint32_t token)
{
    struct shmid_ds status;

    /* Another user's token gives EACCES for as long as it exists. */
    return token && token != LIFE_UNKNOWN && shmctl((int)(token - 1), IPC_STAT, &status) != 0 &&
           (errno == EINVAL || errno == EIDRM);
}
