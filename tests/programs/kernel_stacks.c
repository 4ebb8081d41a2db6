/*
 * kernel_stacks COUNT [STAY]: main, a thread and a child each take COUNT steps, by two paths in
 * turn and with no pause. A step passes its number to lseek, and an odd one comes by way of
 * in_odd(). With STAY, they take so many on the first CPU, then on the last, and so on.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile long count, done, stay;
static cpu_set_t allowed;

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

static void move_to_end_cpu(int is_last)
{
    cpu_set_t one = {0};
    int cpu = is_last ? CPU_SETSIZE - 1 : 0;

    while (!CPU_ISSET(cpu, &allowed))
        cpu += is_last ? -1 : 1;
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static APART void *in_steps(void *result)
{
    for (long number = 0; number < count; number++) {
        if (stay && number % stay == 0)
            move_to_end_cpu(number / stay % 2);
        (number % 2 ? in_odd : in_even)(number);
    }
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

    count = strtol(argv[1], NULL, 10);
    stay = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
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
