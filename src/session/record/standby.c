#include "session/record/standby.h"

#include "session/drain/drain.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Shared by the recorder and its copies. */
struct standby_page {
    pid_t on_duty; /* two copies exist while one replaces the other */
    bool command_has_started;
};

struct standby_process {
    struct standby *standby;
    pthread_t parent;
    sem_t has_forked, is_dismissed;
    pid_t pid;
    int failure;
};

/* The pipe ends once the last thread of the recorder has, so none of its writes is under way. */
__attribute__((noreturn)) static void stand_by(struct standby *standby)
{
    /* Whoever kills the recorder by its name should not hit this too. */
    prctl(PR_SET_NAME, "record-standby");
    close(standby->lifeline[1]);
    while (read(standby->lifeline[0], &(char){0}, 1) < 0 && errno == EINTR) {
    }
    if (LOAD(&standby->page->on_duty, SEQ_CST) == getpid())
        standby->rescue(standby->context, LOAD(&standby->page->command_has_started, SEQ_CST));
    _exit(0);
}

/* With a thread of its own for a parent, the copy is not taken for a descendant of the command. */
static void *be_parent(void *argument)
{
    struct standby_process *process = argument;

    process->pid = session_fork(process->standby->session);
    if (!process->pid)
        stand_by(process->standby);
    process->failure = process->pid < 0 ? errno : 0;
    sem_post(&process->has_forked);
    while (sem_wait(&process->is_dismissed) != 0) {
    }
    return NULL;
}

static void end_process(struct standby_process *process)
{
    if (!process)
        return;
    if (process->pid > 0) {
        kill(process->pid, SIGKILL);
        waitpid(process->pid, NULL, 0);
    }
    sem_post(&process->is_dismissed);
    pthread_join(process->parent, NULL);
    free(process);
}

static struct error *prepare(struct standby *standby)
{
    const int access = PROT_READ | PROT_WRITE;
    void *page = mmap(NULL, sizeof *standby->page, access, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (page == MAP_FAILED)
        return error_system(errno, "Cannot map a page");
    if (pipe2(standby->lifeline, O_CLOEXEC) == 0) {
        standby->page = page;
        return NULL;
    }

    struct error *error = error_system(errno, "Cannot make a pipe");
    munmap(page, sizeof *standby->page);
    return error;
}

static struct error *replace_process(struct standby *standby)
{
    if (!standby->page)
        TRY(prepare(standby));

    AUTO_FREE struct standby_process *process = NEW(struct standby_process);
    process->standby = standby;
    sem_init(&process->has_forked, 0, 0);
    sem_init(&process->is_dismissed, 0, 0);

    int failure = start_quiet_thread(&process->parent, be_parent, process);
    if (failure)
        return error_system(failure, "Cannot start a thread");
    while (sem_wait(&process->has_forked) != 0) {
    }
    if ((failure = process->failure)) {
        end_process(TAKE(process));
        return error_system(failure, "Cannot start a process");
    }
    /* It must outlive a kill of the whole job. */
    setpgid(process->pid, process->pid);
    STORE(&standby->page->on_duty, process->pid, SEQ_CST);
    end_process(standby->process);
    standby->process = TAKE(process);
    return NULL;
}

static bool has_died(const struct standby_process *process)
{
    siginfo_t status = {0};

    return waitid(P_PID, process->pid, &status, WEXITED | WNOHANG | WNOWAIT) != 0 || status.si_pid;
}

void standby_update(struct standby *standby, bool is_outdated)
{
    if (standby->has_failed || (standby->process && !is_outdated && !has_died(standby->process) &&
                                !session_has_new_buffers(standby->session)))
        return;

    struct error *error = replace_process(standby);
    if (!error)
        return;
    error_warn(error_prefix(error, "If `record` is killed, what its buffers hold will be lost"));
    /* An outdated copy could write over what the recorder has stored since. */
    standby_dismiss(standby);
    standby->has_failed = true;
}

void standby_note_command_started(struct standby *standby)
{
    if (standby->page)
        STORE(&standby->page->command_has_started, true, SEQ_CST);
}

void standby_dismiss(struct standby *standby)
{
    if (!standby->page)
        return;
    end_process(TAKE(standby->process));
    session_forget_standby(standby->session);
    close(standby->lifeline[0]);
    close(standby->lifeline[1]);
    munmap(TAKE(standby->page), sizeof(struct standby_page));
}
