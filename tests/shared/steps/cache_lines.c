/*
 * Runs a writer on each CPU in turn, and prints each cache line of the process's writable memory
 * that it touches, but for the threads' stacks: "CPU NAME READS WRITES". Every page is barred, and
 * opened for one instruction at a time. The channel must hold too little for all the events.
 */
#include "../../programs/record/numbered.h"
#include "shared/channel_memory.h"
#include "shared/ring/clock.h"
#include "shared/ring/futex.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/rseq.h>

enum {
    LINE = 64,
    PAGE = 4096,
    STACK_SIZE = 256 << 10,
    MOST_LINES = 1021,
    MOST_RANGES = 8192,
    EVENTS_BY_REAL_ANCHORS = 30,
    TRAP_FLAG = 0x100,
    FAULT_IS_WRITE = 2,
};

struct line_use {
    uintptr_t address;
    unsigned reads, writes;
};

struct open_page {
    uintptr_t start;
    /* A fault names an access's first byte. Only a change shows a store that spills over. */
    const volatile uint64_t *next_line;
    uint64_t next_line_before[LINE / 8];
};

/* With the stacks, it is in the one mapping that is not barred. */
struct watch {
    int next_cpu;
    uint32_t is_done;
    long events;
    struct ring_set *rings;
    struct {
        uintptr_t start, end;
    } ranges[MOST_RANGES];
    int range_count, open_count;
    struct open_page open[4];
    struct line_use lines[CPU_SETSIZE][MOST_LINES];
    _Alignas(PAGE) char stacks[CPU_SETSIZE][STACK_SIZE];
};

static _Thread_local struct watch *watch;

/* libc's wrappers are reached through memory that is barred. */
static long raw_call(long number, uintptr_t first, uintptr_t second, long third)
{
    register long fourth __asm__("r10") = 0;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

static struct line_use *line_at(uintptr_t address)
{
    struct line_use *lines = watch->lines[watch->next_cpu];

    for (size_t step = 0; step < MOST_LINES; step++) {
        struct line_use *line = &lines[(address / LINE + step) % MOST_LINES];

        if (!line->address)
            line->address = address & -LINE;
        if (line->address == (address & -LINE))
            return line;
    }
    __builtin_trap();
}

static void open_for_one_step(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uintptr_t address = (uintptr_t)info->si_addr, next = (address | (LINE - 1)) + 1;
    const bool is_write = registers[REG_ERR] & FAULT_IS_WRITE;
    struct open_page *page = &watch->open[watch->open_count++];

    (void)number;
    page->start = address & -PAGE;
    if (raw_call(SYS_mprotect, page->start, PAGE, PROT_READ | PROT_WRITE) != 0)
        __builtin_trap();
    ++*(is_write ? &line_at(address)->writes : &line_at(address)->reads);
    page->next_line = is_write && next % PAGE ? (uint64_t *)next : NULL;
    for (int word = 0; page->next_line && word < LINE / 8; word++)
        page->next_line_before[word] = page->next_line[word];
    registers[REG_EFL] |= TRAP_FLAG;
}

static void bar_again(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    while (watch->open_count) {
        const struct open_page *page = &watch->open[--watch->open_count];
        bool has_spilled = false;

        for (int word = 0; page->next_line && word < LINE / 8; word++)
            has_spilled |= page->next_line_before[word] != page->next_line[word];
        if (has_spilled)
            line_at((uintptr_t)page->next_line)->writes++;
        raw_call(SYS_mprotect, page->start, PAGE, PROT_NONE);
    }
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void protect_all(int access)
{
    for (int index = 0; index < watch->range_count; index++)
        raw_call(SYS_mprotect, watch->ranges[index].start,
                 watch->ranges[index].end - watch->ranges[index].start, access);
}

static bool is_buffer(int segment)
{
    struct shmid_ds status;

    return shmctl(segment, IPC_STAT, &status) == 0 && looks_like_channel_memory(&status);
}

static void list_writable_memory(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[1024], access[5];
    uintptr_t start, end;
    int inode;

    watch->range_count = 0;
    while (fgets(line, sizeof line, maps)) {
        /* NOLINTNEXTLINE(cert-err34-c) */
        sscanf(line, "%lx-%lx %4s %*s %*s %d", &start, &end, access, &inode);
        if (access[1] != 'w' || strstr(line, "[stack]") || start == (uintptr_t)watch)
            continue;
        watch->ranges[watch->range_count].start = start;
        watch->ranges[watch->range_count++].end = end;
        if (!watch->rings && strstr(line, "/SYSV") && is_buffer(inode))
            watch->rings = (struct ring_set *)(start + CHANNEL_RINGS_OFFSET);
    }
    fclose(maps);
}

/* The kernel would restart a sequence at every step. With one writer at a time, none need be. */
static void stop_restarts(int cpu)
{
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);

    if (!__rseq_size)
        return;
    if ((int)area->cpu_id >= 0 && syscall(SYS_rseq, area, 32, RSEQ_FLAG_UNREGISTER, RSEQ_SIG) != 0)
        abort();
    area->cpu_id = area->cpu_id_start = cpu;
}

/* Stepping is so slow that an anchor would always have expired, and the quickest way be unused. */
static void make_anchors_last(struct ring *ring)
{
    ring->anchors[0] = ring->anchors[1] = (struct anchor){
        .cycles = read_cycles(), .time = monotonic_now(), .scale = 1 << 20, .span = 1L << 40};
}

static void emit_watched(int writer, long first, long end)
{
    protect_all(PROT_NONE);
    for (long number = first; number < end; number++)
        emit_either(writer, number);
    protect_all(PROT_READ | PROT_WRITE);
}

__attribute__((noreturn)) static void write_watched(void *argument)
{
    const int cpu = (watch = argument)->next_cpu;

    stop_restarts(cpu);
    /* A thread's first event makes it known to the library. */
    emit_numbered(cpu, 0);
    emit_worded(cpu, 1);
    list_writable_memory();
    emit_watched(cpu, 2, EVENTS_BY_REAL_ANCHORS);
    make_anchors_last(&watch->rings->rings[cpu]);
    emit_watched(cpu, EVENTS_BY_REAL_ANCHORS, watch->events);
    STORE(&watch->is_done, true, SEQ_CST);
    raw_call(SYS_futex, (uintptr_t)&watch->is_done, FUTEX_OPERATION_WAKE, 1);
    /* It stays, so that the next thread is given nothing that was this one's. */
    for (;;)
        raw_call(SYS_pause, 0, 0, 0);
}

/* The new thread bars nothing before this one has left libc. */
static void *wait_and_write(void *argument)
{
    struct watch *const shared = argument;

    while (LOAD(&shared->is_done, SEQ_CST))
        sched_yield();
    write_watched(shared);
}

static void run_on(int cpu)
{
    struct watch *const shared = watch;
    pthread_attr_t attributes;
    cpu_set_t only = {0};
    pthread_t thread;

    CPU_SET(cpu, &only);
    shared->next_cpu = cpu;
    shared->is_done = true;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, shared->stacks[cpu], STACK_SIZE);
    pthread_attr_setaffinity_np(&attributes, sizeof only, &only);
    if (pthread_create(&thread, &attributes, wait_and_write, shared) != 0)
        abort();
    STORE(&shared->is_done, false, SEQ_CST);
    while (!LOAD(&shared->is_done, SEQ_CST))
        raw_call(SYS_futex, (uintptr_t)&shared->is_done, FUTEX_OPERATION_WAIT, false);
}

static void print_lines(int cpu)
{
    for (const struct line_use *line = watch->lines[cpu]; line < watch->lines[cpu] + MOST_LINES;
         line++) {
        if (line->address)
            printf("%d rings%+ld %u %u\n", cpu, (long)(line->address - (uintptr_t)watch->rings),
                   line->reads, line->writes);
    }
}

/* Its argument is the number of events for each CPU. */
int main(int argc, char **argv)
{
    cpu_set_t allowed;

    /* Shared, so that it merges with no other mapping. */
    watch = mmap(NULL, sizeof *watch, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    watch->events = strtol(argv[argc - 1], NULL, 10);
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = open_for_one_step, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = bar_again, .sa_flags = SA_SIGINFO},
              NULL);
    sched_getaffinity(0, sizeof allowed, &allowed);
    stop_restarts(-1);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            run_on(cpu);
    }
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        print_lines(cpu);
    return 0;
}
