/* Waits where no signal can stop it, as for a dead disk, until its standard input ends. */
#include <sched.h>
#include <signal.h>
#include <sillage.h>
#include <unistd.h>

static char stack[1 << 16];

static int hold_parent(void *unused)
{
    (void)unused;
    return write(1, "held\n", 5) < 0 || read(0, &(char){0}, 1) < 0;
}

int main(void)
{
    sillage_event(test, tick, sillage_int(seq, 0));
    return clone(hold_parent, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL) < 0;
}
