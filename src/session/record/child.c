#include "session/record/child.h"

#include "session/discovery/procfs.h"
#include "session/record/preloads.h"
#include "shared/ring/clock.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

struct error *child_prepare(struct child *child)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t taken, blocked;

    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    for (size_t index = 0; index < COUNT_OF(passed_on); index++)
        sigaddset(&taken, passed_on[index]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&taken, number);

    /* These two then become failed writes. */
    blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &child->inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->inherited_child_action);
    /* Orphans of the command come here, so that it is known when the last has ended. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    child->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    return child->signals < 0 ? error_system(errno, "Cannot take signals") : NULL;
}

static struct error *explain_exec(int number, const char *program)
{
    struct error *error = error_system(number, "Cannot run %s", program);

    if (number == EACCES)
        return error_remedy(error, "Name a file that has permission to execute.");
    if (number == ENOENT && *program != '/' && *program != '.' && access(program, X_OK) == 0)
        return error_remedy(error, "Did you mean ./%s?", program);
    return number == ENOENT ? error_remedy(error, "Check its name and your PATH.") : error;
}

struct error *child_fork(struct child *child, char **command)
{
    int ends[2];
    char go;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "Cannot make a socket");

    AUTO_CLOSE int childs_end = ends[1];
    child->start_gate = ends[0];
    child->pid = fork();
    if (!child->pid) {
        close(child->start_gate);
        if (read(childs_end, &go, sizeof go) <= 0)
            _exit(1);
        sigaction(SIGCHLD, &child->inherited_child_action, NULL);
        sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
        preload_filter_watch(command[0]);
        execvp(command[0], command);
        _exit(write(childs_end, &errno, sizeof errno) < 0);
    }
    return child->pid < 0 ? error_system(errno, "Cannot start a process") : NULL;
}

struct error *child_release(struct child *child, const char *program)
{
    AUTO_CLOSE int start_gate = child->start_gate;
    int number;

    if (write(start_gate, "", 1) <= 0 || read(start_gate, &number, sizeof number) <= 0)
        return NULL;
    waitpid(child->pid, NULL, 0);
    child->exec_status = number == ENOENT ? 127 : 126;
    return explain_exec(number, program);
}

struct error *child_adopt(struct child *child, pid_t pid)
{
    AUTO_FREE char *process = procfs_status(pid, "Tgid:");

    if (process && strtol(process, NULL, 10) != pid)
        return error_remedy(error_new("%d is a thread of process %s", pid, process),
                            "Use --pid=%s, which records all its threads.", process);
    if (pid == getpid())
        return error_new("`record` cannot record itself");
    child->end_notice = (int)syscall(SYS_pidfd_open, pid, 0);
    if (child->end_notice < 0 && errno == ESRCH)
        return error_remedy(error_new("There is no process %d", pid),
                            "Find its id with `pidof NAME` or `ps`.");
    if (child->end_notice < 0)
        return error_system(errno, "Cannot follow process %d", pid);
    child->pid = pid;
    child->is_adopted = true;
    return NULL;
}

static void check_adopted(struct child *child)
{
    struct signalfd_siginfo signal;

    while (read(child->signals, &signal, sizeof signal) > 0)
        child->user_gave_up |= signal.ssi_signo == SIGINT || signal.ssi_signo == SIGTERM ||
                               signal.ssi_signo == SIGQUIT || signal.ssi_signo == SIGHUP;
    if (!child->has_ended && poll(&(struct pollfd){child->end_notice, POLLIN, 0}, 1, 0) > 0) {
        child->has_ended = true;
        child->ended_at = monotonic_now();
    }
}

void child_check(struct child *child)
{
    struct signalfd_siginfo signal;
    int status;
    pid_t ended;

    if (child->is_adopted) {
        check_adopted(child);
        return;
    }
    while (read(child->signals, &signal, sizeof signal) > 0) {
        const int number = (int)signal.ssi_signo;
        /* A terminal signals its whole foreground group, but on hanging up only its leader. */
        const bool reached_it_too =
            signal.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);

        if (number == SIGCHLD)
            continue;
        child->user_gave_up |= number == SIGINT || number == SIGTERM || number == SIGQUIT ||
                               (number == SIGHUP && child->has_ended);
        if (!child->has_ended && !reached_it_too && (pid_t)signal.ssi_pid != child->pid)
            kill(child->pid, number);
    }
    while ((ended = waitpid(-1, &status, WNOHANG | __WNOTHREAD)) > 0) {
        if (ended == child->pid && !child->has_ended) {
            child->has_ended = true;
            child->ended_at = monotonic_now();
            child->status = status;
        }
    }
    child->has_descendants = ended == 0;
}

void child_await(struct child *child)
{
    while (!child->has_ended && !child->is_adopted) {
        poll(&(struct pollfd){child->signals, POLLIN, 0}, 1, -1);
        child_check(child);
    }
}

int child_pass_on_status(const struct child *child)
{
    sigset_t only;

    if (WIFEXITED(child->status))
        return WEXITSTATUS(child->status);

    /* A shell leaves a loop on Ctrl-C only if its child died of it. The core is the command's. */
    const int number = WTERMSIG(child->status);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + number;
}
