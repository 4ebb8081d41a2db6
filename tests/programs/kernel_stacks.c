/*
 * kernel_stacks COUNT: main, a thread and a child each take so many steps, by two paths in turn and
 * with no pause. A step passes its number to lseek, and an odd one comes by way of in_odd().
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile long count, done;

static APART void in_step(long number)
{
    syscall(SYS_lseek, 999, number, 0);
    done++;
}

static APART void in_even(long number)
{
    in_step(number);
    done++;
}

static APART void in_odd(long number)
{
    in_step(number);
    done++;
}

static APART void *in_steps(void *result)
{
    for (long number = 0; number < count; number++)
        (number % 2 ? in_odd : in_even)(number);
    return result;
}

static APART void in_open(void)
{
    char path[] = "/no/such/file";

    done += openat(AT_FDCWD, path, O_RDONLY);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    count = strtol(argv[argc - 1], NULL, 10);
    in_steps(NULL);
    pthread_create(&thread, NULL, in_steps, NULL);
    pthread_join(thread, NULL);
    if (!fork()) {
        in_steps(NULL);
        _exit(0);
    }
    wait(NULL);
    in_open();
    return 0;
}
