/* Emits what each context should hold as fields, while the program changes who it is. */
#include <sillage.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void *introduce(void *stage)
{
    char name[16] = "";
    struct stat uts;

    prctl(PR_GET_NAME, name);
    stat("/proc/thread-self/ns/uts", &uts);
    errno = EDOM;
    sillage_event(identity, self, sillage_string(stage, (char *)stage), sillage_int(pid, getpid()),
                  sillage_int(tid, gettid()), sillage_string(name, name),
                  sillage_int(thread, pthread_self()), sillage_int(euid, geteuid()),
                  sillage_int(uts, uts.st_ino));
    if (errno != EDOM)
        _exit(9);
    return NULL;
}

static int change(void)
{
    pthread_t thread;
    int status;

    pthread_create(&thread, NULL, introduce, "thread");
    pthread_join(thread, NULL);
    if (!fork())
        _exit(introduce("child") != NULL);
    wait(&status);
    if (status || prctl(PR_SET_NAME, "a-15-byte-name.") || unshare(CLONE_NEWUTS))
        return 1;
    /* This is how long contexts may lag, with a margin. */
    usleep(300000);
    introduce("changed");
    return 0;
}

static int exhaust_descriptors(void)
{
    close_range(3, ~0U, 0);
    while (dup(0) >= 0)
        ;
    introduce("exhausted");
    return close_range(3, ~0U, 0);
}

/* Takes any descriptor that a counter has: for a pipe, then with the limit on open files. */
static int lose_counter(void)
{
    int ends[2];
    char bytes[16];

    if (close_range(3, ~0U, 0) || pipe2(ends, O_NONBLOCK) || write(ends[1], "mine", 4) != 4)
        return 1;
    for (int descriptor = 5; descriptor < 64; descriptor++)
        if (descriptor != 40)
            dup2(ends[0], descriptor);
    close(41);
    introduce("reused");
    if (read(ends[0], bytes, sizeof bytes) != 4)
        return 2;
    return exhaust_descriptors();
}

int main(int argc, char **argv)
{
    if (argc > 1)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    if (argc > 1 && !strcmp(argv[1], "no-descriptors"))
        return exhaust_descriptors();
    introduce("start");
    return argc > 1 && !strcmp(argv[1], "lose-counter") ? lose_counter() : change();
}
