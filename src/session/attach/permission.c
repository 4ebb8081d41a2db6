#include "session/attach/permission.h"

#include "base/first_line.h"
#include "session/discovery/procfs.h"

#include <linux/capability.h>

static long status_number(pid_t thread, const char *label, int base)
{
    AUTO_FREE char *text = procfs_status(thread, label);

    return text ? (long)strtoul(text, NULL, base) : 0;
}

static long setting(const char *path)
{
    char line[32];

    read_first_line(path, line, sizeof line);
    return strtol(line, NULL, 10);
}

/* Its real, effective and saved ids must all be the caller's. */
static bool has_only_id(pid_t thread, const char *label, unsigned id)
{
    AUTO_FREE char *ids = procfs_status(thread, label);
    char *at = ids;

    for (int kind = 0; at && kind < 3; kind++) {
        if (strtoul(at, &at, 10) != id)
            return false;
    }
    return true;
}

static struct error *explain_yama(struct error *error, long scope)
{
    if (scope == 3)
        return error_remedy(error, "That lasts until the machine restarts. --sample, and the "
                                   "program's own tracepoints, need no ptrace.");
    return error_remedy(error, "Run `sillage record` as root, or allow ptrace with `sudo sysctl "
                               "kernel.yama.ptrace_scope=0`.");
}

/* The reasons that CAP_SYS_PTRACE overrides, in the order in which the kernel tests them. */
static struct error *explain_without_privilege(const char *who, pid_t thread, long yama_scope)
{
    const char *as_root = geteuid() ? "Run `sillage record` as root."
                                    : "Give this container or service CAP_SYS_PTRACE, as `docker "
                                      "run --cap-add=SYS_PTRACE` does.";
    struct stat memory;

    if (!has_only_id(thread, "Uid:", getuid()) || !has_only_id(thread, "Gid:", getgid()))
        return error_remedy(error_new("%s runs as another user or group", who), "%s", as_root);
    if (procfs_stat(thread, "mem", &memory) && memory.st_uid != geteuid())
        return error_remedy(error_new("%s has forbidden ptrace with PR_SET_DUMPABLE, or by "
                                      "changing its user",
                                      who),
                            "%s", as_root);
    if (status_number(thread, "CapPrm:", 16) & ~status_number(getpid(), "CapPrm:", 16))
        return error_remedy(error_new("%s has capabilities that this process lacks", who), "%s",
                            as_root);
    if (yama_scope)
        return explain_yama(
            error_new("Cannot attach to %s, because kernel.yama.ptrace_scope is %ld", who,
                      yama_scope),
            yama_scope);
    return NULL;
}

struct error *permission_explain(pid_t pid, pid_t thread, int number)
{
    AUTO_FREE char *who = procfs_describe(pid);
    const pid_t tracer = (pid_t)status_number(thread, "TracerPid:", 10);
    const long yama_scope = setting("/proc/sys/kernel/yama/ptrace_scope");

    if (number == ESRCH || number == ENOENT)
        return error_new("%s has ended, or is part of the kernel", who);
    if (tracer) {
        AUTO_FREE char *other = procfs_describe((pid_t)status_number(tracer, "Tgid:", 10));

        return error_remedy(error_new("%s is being traced by %s", who, other),
                            "A process can have only one debugger. Detach that one first.");
    }
    if (!(status_number(getpid(), "CapEff:", 16) >> CAP_SYS_PTRACE & 1))
        TRY(explain_without_privilege(who, thread, yama_scope));
    if (yama_scope == 3)
        return explain_yama(
            error_new("Cannot attach to %s, because kernel.yama.ptrace_scope is 3", who),
            yama_scope);
    if (setting("/sys/fs/selinux/booleans/deny_ptrace"))
        return error_remedy(
            error_new("Cannot attach to %s, because SELinux's deny_ptrace is on", who),
            "Turn it off with `sudo setsebool deny_ptrace 0`.");
    if (procfs_count_filters(getpid()))
        return error_remedy(
            error_system(number, "Cannot attach to %s from under a seccomp filter", who),
            "Allow ptrace() in this container or service, or record from outside.");
    return error_remedy(
        error_system(number, "Cannot attach to %s", who),
        "AppArmor or SELinux may forbid ptrace. The kernel's log then names the rule.");
}
