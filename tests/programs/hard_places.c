/*
 * Does what each argument names, in order, and prints whether it worked. Built with
 * SILLAGE_DISABLE, it shows how the program behaves untraced. A number emits that many events.
 */
#include <sillage.h>

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FAILED(call) ((call) < 0 ? errno : 0)

#ifdef STATIC
#define dlopen(name, flags) NULL
#endif

enum {
    NOBODY = 65534,
};

static long sequence;
static int files[8];

static void say(const char *what, long result)
{
    char line[64];

    if (write(1, line, snprintf(line, sizeof line, "%s %ld\n", what, result)) < 0)
        abort();
}

static void emit(long count)
{
    for (errno = EDOM; count--;) {
        const long number = __atomic_fetch_add(&sequence, 1, __ATOMIC_RELAXED);

        if (number % 2)
            sillage_event(hard, odd, sillage_int(n, number), sillage_string(text, "some text"));
        else
            sillage_event(hard, even, sillage_int(n, number));
    }
    if (errno != EDOM)
        abort();
}

static long wait_for_test(void)
{
    char byte;

    say("waiting", 0);
    return read(0, &byte, 1);
}

static void *emit_hundred(void *unused)
{
    emit(100);
    return unused;
}

static long threads(void)
{
    pthread_t started[4];

    for (size_t index = 0; index < COUNT(started); index++)
        if (pthread_create(&started[index], NULL, emit_hundred, NULL))
            return 1;
    for (size_t index = 0; index < COUNT(started); index++)
        pthread_join(started[index], NULL);
    return 0;
}

static long status_of(pid_t child)
{
    int status = -1;

    waitpid(child, &status, 0);
    return status;
}

static long with_fork(void)
{
    const pid_t child = fork();

    if (!child) {
        emit(100);
        _exit(0);
    }
    sequence += 100;
    return status_of(child);
}

static long with_vfork(void)
{
    const pid_t child = vfork();

    if (!child) {
        emit(100);
        syscall(SYS_exit, 0);
    }
    return status_of(child);
}

static long leave_main(void)
{
    pthread_t last;

    pthread_create(&last, NULL, emit_hundred, NULL);
    pthread_exit(NULL);
}

/* The listed calls get one action, and all others the other. */
static long install_filter(const int *calls, size_t count, uint32_t listed, uint32_t others,
                           int through_prctl)
{
    struct sock_filter steps[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    const struct sock_fprog filter = {count + 3, steps};

    for (size_t index = 0; index < count; index++)
        steps[1 + index] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[index], count - index, 0);
    steps[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    steps[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* As libseccomp does, to learn whether the call exists. */
    syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL);
    return FAILED(through_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                                : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
}

static const int own_calls[] = {SYS_read,  SYS_write,     SYS_exit_group,      SYS_clone,
                                SYS_wait4, SYS_getrusage, SYS_set_robust_list, SYS_clock_nanosleep};

static long allow_own_calls(void)
{
    return install_filter(own_calls, COUNT(own_calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS,
                          0);
}

static long fail_other_calls(void)
{
    return install_filter(own_calls, COUNT(own_calls), SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO | EPERM,
                          1);
}

static long forbid_identity(void)
{
    const int calls[] = {SYS_gettid, SYS_getpid, SYS_prctl, SYS_shmat, SYS_openat};

    return install_filter(calls, COUNT(calls), SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW, 1);
}

static void *emit_until_told(void *stop)
{
    while (!__atomic_load_n((int *)stop, __ATOMIC_RELAXED))
        sillage_event(busy, tick);
    return NULL;
}

/* With the library that most programs use, and while other threads are in the middle of events. */
static long use_libseccomp(void)
{
    void *library = dlopen("libseccomp.so.2", RTLD_NOW);
    void *(*create)(uint32_t) = dlsym(library, "seccomp_init");
    int (*set)(void *, int, uint32_t) = dlsym(library, "seccomp_attr_set");
    int (*add)(void *, uint32_t, int, unsigned, ...) = dlsym(library, "seccomp_rule_add");
    int (*load)(void *) = dlsym(library, "seccomp_load");
    void *filter = create(SECCOMP_RET_ALLOW);
    const int all_threads = 4;
    static int stop;
    pthread_t busy[3];

    for (size_t index = 0; index < COUNT(busy); index++)
        pthread_create(&busy[index], NULL, emit_until_told, &stop);
    set(filter, all_threads, 1);
    add(filter, SECCOMP_RET_KILL_PROCESS, SYS_futex, 0);
    add(filter, SECCOMP_RET_KILL_PROCESS, SYS_prctl, 0);
    usleep(3000);

    const int result = load(filter);
    usleep(3000);
    __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
    return result;
}

static long forbid_mount(void)
{
    return install_filter((const int[]){SYS_mount}, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW,
                          0);
}

static long strict(void)
{
    say("strict", FAILED(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)));
    emit(100);
    return syscall(SYS_exit, 0);
}

static long pause_past_contexts(void)
{
    return nanosleep(&(struct timespec){.tv_nsec = 150000000}, NULL);
}

static long drop_privileges(void)
{
    return FAILED(setgid(NOBODY)) ?: FAILED(setuid(NOBODY));
}

static long enter_empty_root(void)
{
    mkdir("empty", 0755);
    return FAILED(chroot("empty")) ?: FAILED(chdir("/"));
}

static long limit(int resource, rlim_t value)
{
    return FAILED(setrlimit(resource, &(struct rlimit){value, value}));
}

static long status_field(const char *name)
{
    char text[4096] = "";
    const int file = open("/proc/self/status", O_RDONLY);

    if (read(file, text, sizeof text - 1) < 0 || close(file))
        abort();
    return atol(strstr(text, name) + strlen(name)) * 1024;
}

static long usual_lock_limit(void)
{
    return limit(RLIMIT_MEMLOCK, 8 << 20);
}

static long tiny_lock_limit(void)
{
    return limit(RLIMIT_MEMLOCK, 64 << 10);
}

/* Also shows that the program's own pages are in, now and later, and that little else is. */
static long lock_memory(void)
{
    static char own[1 << 20] __attribute__((aligned(65536)));
    unsigned char old_page = 0, new_page = 0;

    if (mlockall(MCL_CURRENT | MCL_FUTURE))
        return errno;
    mincore(own + sizeof own / 2, 1, &old_page);
    mincore(mmap(NULL, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
            &new_page);
    say("resident", old_page & new_page & 1);
    say("modest", status_field("VmLck:") < 8 << 20 && status_field("VmRSS:") < 16 << 20);
    return 0;
}

static long exhaust_all_but_memory(void)
{
    return limit(RLIMIT_NOFILE, 3) ?: limit(RLIMIT_FSIZE, 0) ?: limit(RLIMIT_NPROC, 0);
}

static long exhaust_memory(void)
{
    return limit(RLIMIT_AS, status_field("VmSize:"));
}

static long close_and_open(void)
{
    syscall(SYS_close_range, 3, ~0U, 0);
    for (size_t index = 0; index < COUNT(files); index++)
        files[index] = memfd_create("own", 0);
    return files[COUNT(files) - 1];
}

static long bytes_in_files(void)
{
    long sum = 0;

    for (size_t index = 0; index < COUNT(files); index++)
        sum += lseek(files[index], 0, SEEK_END);
    return sum;
}

static long count_entries(const char *path)
{
    DIR *folder = opendir(path);
    long count = 0;

    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static long threads_and_descriptors(void)
{
    return 1000 * count_entries("/proc/self/task") + count_entries("/proc/self/fd");
}

static long new_user_namespace(void)
{
    return FAILED(unshare(CLONE_NEWUSER));
}

static long new_container(void)
{
    return FAILED(unshare(CLONE_NEWIPC | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS));
}

static long real_time(void)
{
    sillage_enter_real_time();
    return 0;
}

/* A filter that the library does not see coming, as libc's own syscall() installs it. */
static long forbid_calls_unseen(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 5, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_nanosleep, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    long (*libc_syscall)(long, ...) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "syscall");

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return libc_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
                        &(struct sock_fprog){COUNT(steps), steps});
}

/* Over the first events of two sites, several blocks, and more than the life of a context. */
static long faults_while_emitting(void)
{
    struct rusage before, after;

    getrusage(RUSAGE_SELF, &before);
    emit(10000);
    pause_past_contexts();
    emit(10000);
    getrusage(RUSAGE_SELF, &after);
    return after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt;
}

static long touch_stack(void)
{
    volatile char stack[65536];

    for (size_t at = 0; at < sizeof stack; at += 1024)
        stack[at] = 0;
    return stack[0];
}

#define STEP(function)      \
    {                       \
#function, function \
    }

static const struct {
    const char *name;
    long (*run)(void);
} steps[] = {
    STEP(allow_own_calls),
    STEP(bytes_in_files),
    STEP(close_and_open),
    STEP(drop_privileges),
    STEP(enter_empty_root),
    STEP(exhaust_all_but_memory),
    STEP(exhaust_memory),
    STEP(fail_other_calls),
    STEP(faults_while_emitting),
    STEP(forbid_calls_unseen),
    STEP(forbid_identity),
    STEP(forbid_mount),
    STEP(leave_main),
    STEP(lock_memory),
    STEP(new_container),
    STEP(new_user_namespace),
    STEP(pause_past_contexts),
    STEP(real_time),
    STEP(strict),
    STEP(threads),
    STEP(threads_and_descriptors),
    STEP(tiny_lock_limit),
    STEP(touch_stack),
    STEP(use_libseccomp),
    STEP(usual_lock_limit),
    STEP(wait_for_test),
    STEP(with_fork),
    STEP(with_vfork),
};

int main(int argc, char **argv)
{
    for (int index = 1; index < argc; index++) {
        size_t step = 0;

        while (step < COUNT(steps) && strcmp(steps[step].name, argv[index]) != 0)
            step++;
        if (step < COUNT(steps))
            say(argv[index], steps[step].run());
        else
            emit(atol(argv[index]) ?: (abort(), 0));
    }
    return 0;
}
