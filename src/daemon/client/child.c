#include "daemon/client/child.h"

#include "config/refusal.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

static int spawn(char *const *command, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

    int number = posix_spawn(child, command[0], &actions, NULL, command, environ);

    posix_spawn_file_actions_destroy(&actions);
    return number;
}

static bool gather(int input, int timeout_ms, struct buffer *output)
{
    for (;;) {
        char bytes[16384];
        int ready = poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, timeout_ms);
        ssize_t size = ready > 0 ? read(input, bytes, sizeof bytes) : ready;

        if (size > 0)
            buffer_append(output, bytes, size);
        else if (size == 0 || errno != EINTR)
            return ready > 0;
    }
}

struct error *spawn_and_gather(char *const *command, int timeout_ms, struct buffer *output)
{
    int ends[2], status = 0;
    pid_t child;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "Cannot run %s", command[0]);

    AUTO_CLOSE int input = ends[0];
    int number = spawn(command, ends[1], &child);

    close(ends[1]);
    if (number)
        return error_system(number, "Cannot run %s", command[0]);
    if (!gather(input, timeout_ms, output))
        return REFUSE(REFUSED_TIMED_OUT, "Timed out waiting for %s", command[0]);
    /* A caller that ignores SIGCHLD gets no status, and learns of a failure by its effects. */
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        ;
    if (status == 0)
        return NULL;
    if (!output->size)
        return error_new("%s failed", command[0]);

    const char *words = output->data + (strncmp(output->data, "Error: ", 7) == 0 ? 7 : 0);
    size_t length = strlen(words);

    return error_new("%.*s", (int)(length - (length && words[length - 1] == '\n')), words);
}
