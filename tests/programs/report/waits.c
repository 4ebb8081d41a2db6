/* Fails to remove three files, then sleeps in read() inside a span until its child sees that. */
#include <sillage.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static char state_of_parent(void)
{
    char path[32], state = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", getppid());

    FILE *file = fopen(path, "r");
    if (fscanf(file, "%*d %*s %c", &state) != 1)
        _exit(1);
    fclose(file);
    return state;
}

int main(void)
{
    int ends[2];
    char byte = 0;

    for (int i = 0; i < 3; i++)
        unlinkat(-1, "missing", 0);
    if (pipe(ends) != 0)
        return 1;
    if (fork() == 0) {
        while (state_of_parent() != 'S')
            continue;
        /* The state changes a moment before the thread leaves its CPU. */
        usleep(20000);
        _exit(write(ends[1], &byte, 1) != 1);
    }
    {
        sillage_span(app, receive);
        if (read(ends[0], &byte, 1) != 1)
            return 1;
    }
    wait(NULL);
    return 0;
}
