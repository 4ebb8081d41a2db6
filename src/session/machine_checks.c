#include "session/machine_checks.h"

#include "base/first_line.h"
#include "base/units.h"
#include "config/config.h"
#include "session/discovery/survey.h"
#include "session/locate.h"
#include "shared/context/context.h"
#include "shared/home.h"
#include "shared/ring/write.h"
#include "sources/kernel/kernel.h"
#include "sources/sample/sample.h"

#include <libgen.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

enum {
    LEAST_OPEN_FILES = 64,
    LOW_DISK_SPACE = 100 << 20,
};

/* Asks of the nearest folder that exists. */
static struct error *check_folder(const char *path, uint64_t least_space, char **finding)
{
    AUTO_FREE char *copy = copy_string(path);
    char *folder = copy;
    struct statvfs space;

    while (access(folder, F_OK) != 0 && errno == ENOENT && folder[1])
        folder = dirname(folder);
    if (access(folder, W_OK | X_OK) != 0 || statvfs(folder, &space) != 0)
        return error_remedy(error_system(errno, "Cannot write in %s", folder),
                            "Set LTTNG_HOME to a folder that you can write.");

    uint64_t free_space = (uint64_t)space.f_bavail * space.f_frsize;

    if (space.f_blocks && free_space < least_space)
        return error_remedy(error_new("%s has only %s free", folder, show_size(free_space).text),
                            "Free some space, or set LTTNG_HOME to a folder that has more.");
    *finding = format_string("%s, %s free", path, show_size(free_space).text);
    return NULL;
}

static struct error *check_run_directory(char **finding)
{
    struct home home;

    home_find(&home);
    return check_folder(home.run_directory, 1 << 20, finding);
}

static struct error *check_trace_folder(char **finding)
{
    AUTO_FREE char *root = default_trace_root();

    return check_folder(root, LOW_DISK_SPACE, finding);
}

static struct error *check_limits(char **finding)
{
    struct rlimit files, file_size, memory;

    getrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_FSIZE, &file_size);
    getrlimit(RLIMIT_AS, &memory);
    if (files.rlim_max < LEAST_OPEN_FILES)
        return error_remedy(error_new("Only %d files may be open", (int)files.rlim_max),
                            "Raise `ulimit -n` to %d.", LEAST_OPEN_FILES);
    if (file_size.rlim_cur != RLIM_INFINITY)
        return error_remedy(error_new("No file can pass %s", show_size(file_size.rlim_cur).text),
                            "Lift `ulimit -f`, or give channels a --tracefile-size below it.");
    if (memory.rlim_cur != RLIM_INFINITY)
        return error_remedy(error_new("A process can map only %s", show_size(memory.rlim_cur).text),
                            "Lift `ulimit -v` if programs cannot attach their buffers.");
    *finding = format_string("%s open files", show_count(files.rlim_max).text);
    return NULL;
}

static struct error *check_shared_memory(char **finding)
{
    struct channel_config usual = channel_config_default(SESSION_NORMAL, DOMAIN_USER, false);
    size_t size = usual.block_size * usual.block_count * sysconf(_SC_NPROCESSORS_CONF);
    int segment = shmget(IPC_PRIVATE, size, 0600);

    if (segment < 0)
        return error_remedy(
            error_system(errno, "Cannot make a System V segment of %s", show_size(size).text),
            "Raise kernel.shmmax, kernel.shmall and kernel.shmmni with sysctl, and allow shmget "
            "in any sandbox.");
    shmctl(segment, IPC_RMID, NULL);
    *finding = format_string("room for a default channel of %s", show_size(size).text);
    return NULL;
}

static struct error *check_programs(char **finding)
{
    unsigned unreachable;
    struct error *error = survey_foresee(&unreachable);

    if (unreachable > 1)
        return error_prefix(error, "%u cannot be reached. The first", unreachable);
    if (!error)
        *finding = copy_string("none that is running is out of reach");
    return error;
}

static struct error *check_clock(char **finding)
{
    char source[64];

    read_first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                    sizeof source);
    if (!*source)
        strcpy(source, "unknown");
    if (strcmp(source, "tsc") != 0 && strcmp(source, "arch_sys_counter") != 0)
        return error_remedy(
            error_new("The clock source is %s, so each event calls clock_gettime", source),
            "If the cycle counter is stable here, boot with clocksource=tsc.");
    *finding = format_string("the cycle counter (%s)", source);
    return NULL;
}

static struct error *check_rseq(char **finding)
{
    /* A kernel that has the call finds these arguments invalid. */
    if (syscall(SYS_rseq, NULL, 0, 0, 0) != 0 && errno != EINVAL)
        return error_remedy(error_system(errno, "Events take a slower path, because rseq fails"),
                            "Use Linux 4.18 or later, and allow rseq in any sandbox.");
    if (rseq_area_of_thread() == &no_rseq_area)
        return error_remedy(
            error_new("Events take a slower path, because libc has not set up rseq"),
            "Use glibc 2.35 or later, without glibc.pthread.rseq=0 in "
            "GLIBC_TUNABLES, on x86-64 or arm64.");
    *finding = copy_string("available");
    return NULL;
}

static struct error *check_software_counters(char **finding)
{
    TRY(context_check("perf:thread:task-clock"));
    *finding = copy_string("available");
    return NULL;
}

static struct error *check_hardware_counters(char **finding)
{
    TRY(context_check("perf:thread:cpu-cycles"));
    *finding = copy_string("available");
    return NULL;
}

static struct error *check_sampling(char **finding)
{
    TRY(sample_source_ops.check_channel(
        &(struct channel_config){.sampling.period_ns = 1000000000 / USUAL_SAMPLE_RATE}, NULL));
    *finding = copy_string("available");
    return NULL;
}

const struct machine_check machine_checks[] = {
    {"run directory", check_run_directory, true},
    {"shared memory", check_shared_memory, true},
    {"programs", check_programs, false},
    {"trace folder", check_trace_folder, false},
    {"limits", check_limits, false},
    {"clock", check_clock, false},
    {"rseq", check_rseq, false},
    {"sampling", check_sampling, false},
    {"software counters", check_software_counters, false},
    {"hardware counters", check_hardware_counters, false},
    {"kernel", kernel_describe, false},
    {0},
};
