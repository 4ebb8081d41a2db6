/*
 * scribbler SEED: a traced program with wild stores. It copies each segment that it can write to,
 * so that the daemon finds more of the kind, and then spoils them all.
 *
 * scribbler look: prints the creator and the size of each segment that it can read.
 */
#include <sillage.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    MOST_SEGMENTS = 64,
    LABEL_SIZE = 16,
    PAGE = 4096,
};

static struct segment {
    uint32_t *words;
    size_t size;
} segments[MOST_SEGMENTS];
static int count;

static void attach(int id, size_t size)
{
    void *address = shmat(id, NULL, 0);

    if (address != (void *)-1 && count < MOST_SEGMENTS)
        segments[count++] = (struct segment){address, size};
}

static void find_segments(int only_look)
{
    struct shmid_ds status;
    struct shm_info totals;

    for (int index = shmctl(0, SHM_INFO, (struct shmid_ds *)&totals); index >= 0; index--) {
        const int id = shmctl(index, SHM_STAT, &status);

        if (id >= 0 && only_look)
            printf("%u %zu\n", status.shm_perm.cuid, status.shm_segsz);
        else if (id >= 0 && status.shm_segsz >= LABEL_SIZE)
            attach(id, status.shm_segsz);
    }
}

/* Pages that are in use hold what the daemon reads. Small values pass more of its checks. */
static void spoil(const struct segment *segment)
{
    static const char unused[PAGE];

    for (size_t page = 0; page * PAGE < segment->size && page < 2048; page++) {
        const size_t left = segment->size - page * PAGE, size = left < PAGE ? left : PAGE;
        uint32_t *words = segment->words + page * PAGE / 4;

        for (int stores = memcmp(words, unused, size) ? 300 : 0; stores--;)
            words[rand() % (size / 4)] = (uint32_t)mrand48() >> rand() % 32;
    }
}

int main(int argc, char **argv)
{
    if (strcmp(argv[argc - 1], "look") == 0) {
        find_segments(1);
        return 0;
    }
    srand(atoi(argv[argc - 1]));
    for (int number = 0; number < 2000; number++)
        sillage_event(test, tick, sillage_int(writer, -1), sillage_int(seq, number));
    find_segments(0);
    for (int index = 0, found = count; index < found; index++) {
        attach(shmget(IPC_PRIVATE, segments[index].size, 0600), segments[index].size);
        memcpy(segments[count - 1].words, segments[index].words, LABEL_SIZE);
        if (segments[index].size > PAGE)
            strcpy((char *)segments[count - 1].words + 24, "../../../../x");
    }
    puts("ready");
    fflush(stdout);
    while (getchar() == '\n') {
        for (int index = 0; index < count; index++)
            spoil(&segments[index]);
        puts("spoilt");
        fflush(stdout);
    }
    _exit(0);
}
