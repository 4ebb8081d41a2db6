/* Before each lseek on a closed descriptor, takes as many page faults as that call's offset. */
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static __attribute__((noipa)) void mark(long faults)
{
    syscall(SYS_lseek, 999, faults, 0);
}

int main(void)
{
    const long page = sysconf(_SC_PAGESIZE);
    char *next =
        mmap(NULL, 1000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cpu_set_t one_cpu = {0};

    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    /* Nothing else then takes a fault on this CPU meanwhile. */
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0)
        abort();
    madvise(next, 1000 * page, MADV_NOHUGEPAGE);
    for (long faults = 0; faults < 40; faults++) {
        for (long left = faults; left--; next += page)
            *(volatile char *)next = 1;
        mark(faults);
    }
    return 0;
}
