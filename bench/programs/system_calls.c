/* Makes COUNT system calls, and prints the nanoseconds that each took. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const long count = argc > 1 ? atol(argv[1]) : 1;
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long at = 0; at < count; at++)
        syscall(SYS_getppid);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / count);
    return 0;
}
