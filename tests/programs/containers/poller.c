/* Waits in epoll_wait(), which a stop would make fail, and then emits one event. */
#include <sillage.h>

#include <stdio.h>
#include <sys/epoll.h>

int main(void)
{
    const int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};

    epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event);
    puts("waiting");
    fflush(stdout);
    printf("%d\n", epoll_wait(poller, &event, 1, -1));
    sillage_event(test, tick, sillage_int(writer, 0), sillage_int(seq, 0));
    return 0;
}
