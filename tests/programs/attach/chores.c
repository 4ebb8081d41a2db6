/*
 * For each line of input with a count, calls chore() so often and prints "done". Each call has an
 * event, takes a lock, and allocates two blocks, of which it keeps one of 100 bytes. The other
 * lines are "fork", "exec", "load", "hide" and "filter SYSCALL_NUMBER".
 */
#ifdef WITH_EVENTS
#include <sillage.h>
#endif

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void **kept;
/* A program that is not position-independent then has its own address for free(). */
static void (*volatile release)(void *);

__attribute__((noipa)) static void chore(long serial)
{
    void **block = malloc(100);
    void *volatile passing = calloc(1, 30);

    pthread_mutex_lock(&mutex);
    *block = kept;
    kept = block;
    pthread_mutex_unlock(&mutex);
    free(passing);
#ifdef WITH_EVENTS
    sillage_event(chores, done, sillage_int(serial, serial));
#else
    (void)serial;
#endif
}

static void kill_for(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}))
        abort();
}

int main(int argc, char **argv)
{
    static char input[BUFSIZ], line[64];

    (void)argc;
    setvbuf(stdin, input, _IOLBF, sizeof input);
    setvbuf(stdout, NULL, _IONBF, 0);
    release = free;
    release(NULL);
    puts("ready");
    while (fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "exec\n") == 0)
            execv(argv[0], argv);
        if (strcmp(line, "fork\n") == 0 && !fork())
            pause();
#ifndef STATIC
        if (strcmp(line, "load\n") == 0)
            dlopen("libresolv.so.2", RTLD_NOW);
#endif
        if (strcmp(line, "hide\n") == 0)
            prctl(PR_SET_DUMPABLE, 0);
        if (strncmp(line, "filter ", 7) == 0)
            kill_for(strtoul(line + 7, NULL, 10));
        for (long serial = 0, count = strtol(line, NULL, 10); serial < count; serial++)
            chore(serial);
        puts("done");
    }
}
