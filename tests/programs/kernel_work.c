/* Work for the kernel's tracepoints. lseek on a closed descriptor carries numbers into a trace. */
#include <sillage.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

enum {
    CLOSED = 999
};

volatile unsigned short work_step_semaphore __attribute__((section(".probes")));

static void mark(long number, long other)
{
    syscall(SYS_lseek, CLOSED, number, other);
}

static void count(long first, long many)
{
    for (long at = first; at < first + many; at++)
        mark(at, 0);
}

static void enclose(long many)
{
    for (long at = 0; at < many; at++) {
        sillage_event(work, before);
        syscall(SYS_getppid);
        sillage_event(work, after);
    }
}

static void *introduce(void *name)
{
    prctl(PR_SET_NAME, name);
    mark(gettid(), getpid());
    return NULL;
}

static void family(void)
{
    pthread_t thread;

    introduce("elder");
    pthread_create(&thread, NULL, introduce, "thread");
    pthread_join(thread, NULL);
    if (fork() == 0) {
        mark(gettid(), getpid());
        setpriority(PRIO_PROCESS, 0, 19);
        usleep(20000);
        introduce("child");
        _exit(0);
    }
    wait(NULL);
}

static void files(void)
{
    /* On the stack, so that the kernel finds their page present. */
    char folder[] = "a folder", path[] = "a folder/file", renamed[] = "a folder/renamed";
    char secret[] = "TOP-SECRET-BYTES";

    mkdirat(AT_FDCWD, folder, 0700);

    const int file = openat(AT_FDCWD, path, O_RDWR | O_CREAT, 0600);

    if (write(file, secret, sizeof secret) < 0 || pwrite(file, secret, sizeof secret, 0) < 0 ||
        pread(file, secret, sizeof secret, 0) < 0)
        exit(1);
    syscall(SYS_renameat2, AT_FDCWD, path, AT_FDCWD, renamed, 0);
    openat(AT_FDCWD, path, O_RDONLY);
}

/* Each number goes by as a long, and as an int whose sign is and is not extended. */
static void numbers(char **texts)
{
    for (; *texts; texts++) {
        const long number = atol(*texts);

        mark(number, 0);
        syscall(SYS_getpriority, CLOSED, (long)(int)number);
        syscall(SYS_getpriority, CLOSED, (long)(unsigned)number);
    }
}

static void *mark_line(void *line)
{
    mark(atol(line), 0);
    return NULL;
}

static void on_demand(void)
{
    pthread_t thread;

    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        pthread_create(&thread, NULL, mark_line, line);
        pthread_join(thread, NULL);
        puts("done");
    }
}

__attribute__((noipa)) static void probed_function(void)
{
    if (work_step_semaphore)
        STAP_PROBE(work, step);
}

static void probed(long many)
{
    for (long at = 0; at < many; at++) {
        probed_function();
        STAP_PROBE(work, step);
    }
}

int main(int argc, char **argv)
{
    const long many = argc > 2 ? atol(argv[2]) : 0;

    if (strcmp(argv[1], "count") == 0)
        count(argc > 3 ? atol(argv[3]) : 0, many);
    else if (strcmp(argv[1], "enclose") == 0)
        enclose(many);
    else if (strcmp(argv[1], "family") == 0)
        family();
    else if (strcmp(argv[1], "files") == 0)
        files();
    else if (strcmp(argv[1], "numbers") == 0)
        numbers(argv + 2);
    else if (strcmp(argv[1], "on-demand") == 0)
        on_demand();
    else if (strcmp(argv[1], "probed") == 0)
        probed(many);
    else
        return 2;
    return 0;
}
