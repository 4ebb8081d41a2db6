/* Obeys one letter a line from its input, and answers each with one line. */
#include "tick.h"

#include <dirent.h>
#include <errno.h>
#include <lttng/tracef.h>
#include <pthread.h>
#include <sched.h>

static int evaluated;

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int entries = 0;

    while (readdir(tasks))
        entries++;
    closedir(tasks);
    return entries - 2;
}

static void *obey(void *unused)
{
    for (char line[8]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        pthread_t successor;

        switch (line[0]) {
        case 'e': /* emits, and says how often arguments were evaluated so far */
            tracepoint(tick, step, "puppet", ++evaluated);
            tracef("%d", ++evaluated);
            printf("%d\n", evaluated);
            break;
        case 'd': /* goes on in a child, as a daemon does */
            if (fork())
                _exit(0);
            printf("%d\n", getpid());
            break;
        case 'u':
            printf("%d\n", unshare(CLONE_NEWUSER) ? errno : 0);
            break;
        case 't':
            printf("%d\n", count_threads());
            break;
        case 'x': /* goes on in another thread */
            puts("0");
            fflush(stdout);
            pthread_create(&successor, NULL, obey, NULL);
            pthread_exit(NULL);
        }
    }
    return unused;
}

int main(void)
{
    obey(NULL);
    return 0;
}
