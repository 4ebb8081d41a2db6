#include "shared/segment.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

void *segment_attach(int id, int flags, struct shmid_ds *status)
{
    void *address = shmat(id, NULL, flags);

    if (address == (void *)-1)
        return NULL;

    if (shmctl(id, IPC_STAT, status) != 0) {
        const int number = errno;

        shmdt(address);
        errno = number;
        return NULL;
    }
    /* A core dump would otherwise allocate every page of every ring in order to write it. */
    madvise(address, status->shm_segsz, MADV_DONTDUMP);
    return address;
}

void *segment_create(key_t key, size_t size, int mode, bool persist, int *id)
{
    struct shmid_ds status;

    *id = shmget(key, size, IPC_CREAT | IPC_EXCL | SHM_NORESERVE | mode);
    if (*id < 0)
        return NULL;

    void *address = segment_attach(*id, 0, &status);
    const int number = errno;
    if (!address || !persist)
        shmctl(*id, IPC_RMID, NULL);
    errno = number;
    return address;
}

int segment_of_key(key_t key, size_t size)
{
    return shmget(key, size, IPC_CREAT | SHM_NORESERVE | 0600);
}

/* The kernel takes a place in its table from the low bits, and gives the id that is there now. */
bool segment_status(int id, struct shmid_ds *status)
{
    const int found = shmctl(id, SHM_STAT_ANY, status);

    if (found >= 0 && found != id)
        errno = EINVAL;
    /* A user-mode emulator knows only the older command. */
    return found >= 0 ? found == id : shmctl(id, IPC_STAT, status) == 0;
}

uint32_t own_ipc_namespace(void)
{
    struct stat status;

    /* The first is quicker, and is gone once the first thread has ended. */
    return stat("/proc/self/ns/ipc", &status) == 0 || stat("/proc/thread-self/ns/ipc", &status) == 0
               ? (uint32_t)status.st_ino
               : 0;
}

bool segment_scan_next(struct segment_scan *scan)
{
    if (!scan->end) {
        struct shm_info totals;

        scan->end = shmctl(0, SHM_INFO, (struct shmid_ds *)&totals) + 1;
    }
    while (scan->next < scan->end) {
        scan->id = shmctl(scan->next++, SHM_STAT_ANY, &scan->status);
        if (scan->id >= 0)
            return true;
    }
    return false;
}
