/* Checks what tracing needs from this machine, without starting the daemon or changing anything. */
#include "base/first_line.h"
#include "base/units.h"
#include "cli/session/session.h"
#include "session/discovery/survey.h"
#include "session/locate.h"
#include "shared/context/context.h"
#include "shared/home.h"
#include "shared/ring/write.h"
#include "sources/kernel/kernel.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

enum {
    LEAST_OPEN_FILES = 64,
    LOW_DISK_SPACE = 100 << 20,
};

static struct error *check_daemon(char **finding)
{
    AUTO(client_close) struct client *client = NULL;
    AUTO_REPLY struct reply hello = {0}, list = {0};
    AUTO(error_free) struct error *error = client_connect(NULL, &client);

    if (error && error->code == REFUSED_NO_DAEMON) {
        *finding = copy_string("not running; the first session command starts it");
        return NULL;
    }
    TRY(TAKE(error));
    TRY(client_request(client, &(struct request){.kind = REQUEST_HELLO}, &hello));
    TRY(client_request(client, &(struct request){.kind = REQUEST_LIST_SESSIONS}, &list));
    *finding = format_string("process %d, with %zu session%s", hello.pid, list.sessions.count,
                             list.sessions.count == 1 ? "" : "s");
    return NULL;
}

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

static const struct check {
    const char *subject;
    struct error *(*run)(char **finding);
    bool vital; /* without it, nothing can be traced */
} checks[] = {
    {"daemon", check_daemon, true},
    {"run directory", check_run_directory, true},
    {"shared memory", check_shared_memory, true},
    {"programs", check_programs, false},
    {"trace folder", check_trace_folder, false},
    {"limits", check_limits, false},
    {"clock", check_clock, false},
    {"rseq", check_rseq, false},
    {"software counters", check_software_counters, false},
    {"hardware counters", check_hardware_counters, false},
    {"kernel", kernel_describe, false},
};

static struct error *run_doctor(struct arguments *arguments)
{
    struct element *list = add_list(result(), "checks");

    if (general.format == FORMAT_XML)
        return error_new("`doctor` has --json, but no --mi");
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
        AUTO_FREE char *finding = NULL;
        AUTO(error_free) struct error *error = check->run(&finding);
        const char *verdict = !error ? "ok" : check->vital ? "problem" : "note";
        struct element *entry = add_object(list, "check");

        add_text(entry, "subject", check->subject);
        add_text(entry, "verdict", verdict);
        add_text(entry, "finding", error ? error->cause : finding);
        say("%-8s%-19s%s", verdict, check->subject, error ? error->cause : finding);
        if (error && error->remedy) {
            add_text(entry, "remedy", error->remedy);
            for (char *rest = error->remedy, *line; (line = strsep(&rest, "\n"));)
                say("%27s%s", "", line);
        }
        arguments->exit_status |= error && check->vital;
    }
    return NULL;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check that this machine is fit for tracing",
    .description = "A `note` means that something is slower or missing, and a `problem` that "
                   "nothing can be traced. Each comes with its remedy. It exits with 1 if there "
                   "is a problem.",
    .options = (const struct command_option[]){JSON_OPTION, {0}},
    .has_result = true,
    .run = run_doctor,
};
