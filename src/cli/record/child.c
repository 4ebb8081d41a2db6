#include "cli/record/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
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
    struct error *error =
        error_code(error_system(number, "Cannot run %s", program), number == ENOENT ? 127 : 126);

    if (number == EACCES)
        return error_remedy(error, "Name a file that has permission to execute.");
    if (number == ENOENT && *program != '/' && *program != '.' && access(program, X_OK) == 0)
        return error_remedy(error, "Did you mean ./%s?", program);
    return number == ENOENT ? error_remedy(error, "Check its name and your PATH.") : error;
}

struct error *child_start(struct child *child, char **command)
{
    int ends[2], number = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "Cannot make a pipe");

    AUTO_CLOSE int verdict = ends[0];
    child->pid = fork();
    if (!child->pid) {
        sigaction(SIGCHLD, &child->inherited_child_action, NULL);
        sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
        execvp(command[0], command);
        _exit(write(ends[1], &errno, sizeof errno) < 0);
    }
    number = child->pid < 0 ? errno : 0;
    close(ends[1]);
    if (number)
        return error_system(number, "Cannot start a process");
    if (read(verdict, &number, sizeof number) <= 0)
        return NULL;
    waitpid(child->pid, NULL, 0);
    return explain_exec(number, command[0]);
}

void child_check(struct child *child)
{
    struct signalfd_siginfo signal;
    int status;
    pid_t ended;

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
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended == child->pid && !child->has_ended) {
            child->has_ended = true;
            child->status = status;
        }
    }
    child->has_descendants = ended == 0;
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
