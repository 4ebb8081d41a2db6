/* Makes children in every way. Each process emits its role and the id that it really has. */
#include <sillage.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void announce(const char *role)
{
    sillage_event(test, role, sillage_string(role, role), sillage_int(pid, syscall(SYS_getpid)));
}

int main(int argc, char **argv)
{
    announce(argc > 1 ? argv[1] : "parent");
    if (argc > 1)
        return 0;
    if (!fork()) {
        announce("forked");
        execl(argv[0], argv[0], "executed", NULL);
    }
    if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) {
        announce("cloned");
        _exit(0);
    }
    if (!vfork()) {
        announce("vforked");
        _exit(0);
    }
    while (wait(NULL) > 0) {
    }
    announce("parent again");

    const pid_t parent = getpid();
    if (!fork()) {
        setsid();
        while (getppid() == parent)
            usleep(1000);
        announce("orphan");
        _exit(0);
    }
    return 0;
}
