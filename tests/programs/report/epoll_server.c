/*
 * Serves many connections on one thread, over loopback. Each request waits for a timer, as it would
 * for a database. Prints the least and the most that each request can have taken, by its own clock.
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <sillage.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum {
    CLIENTS = 20,
    REQUESTS = 10, /* of each */
};

struct connection {
    int socket, timer;
    int is_waiting;
    long long before, after;
};

static struct sockaddr_in address = {.sin_family = AF_INET};

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void *ask(void *number)
{
    const int server = socket(AF_INET, SOCK_STREAM, 0);

    if (connect(server, (struct sockaddr *)&address, sizeof address))
        exit(3);
    for (long request = 0; request < REQUESTS; request++) {
        const long mixed = (long)number * REQUESTS + request;
        char milliseconds = mixed % 41 ? 2 + mixed * 7 % 9 : 80;

        if (write(server, &milliseconds, 1) != 1 || read(server, &milliseconds, 1) != 1)
            exit(4);
    }
    return NULL;
}

static void begin(struct connection *connection)
{
    char milliseconds;

    if (read(connection->socket, &milliseconds, 1) != 1)
        exit(5);
    connection->before = now();
    sillage_span_begin(server, request, sillage_int(fd, connection->socket));
    connection->after = now();
    timerfd_settime(connection->timer, 0,
                    &(struct itimerspec){.it_value = {0, milliseconds * 1000000L}}, NULL);
}

static void end(struct connection *connection)
{
    uint64_t expirations;
    const long long before = now();

    sillage_span_end(server, request, sillage_int(fd, connection->socket),
                     sillage_int(status, 200));
    printf("%lld %lld\n", before - connection->after, now() - connection->before);
    if (read(connection->timer, &expirations, 8) != 8 || write(connection->socket, "", 1) != 1)
        exit(6);
}

int main(void)
{
    static struct connection connections[CLIENTS];
    const int listener = socket(AF_INET, SOCK_STREAM, 0), poller = epoll_create1(0);
    pthread_t clients[CLIENTS];

    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, CLIENTS) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        return 2;
    for (long number = 0; number < CLIENTS; number++) {
        struct connection *connection = &connections[number];
        struct epoll_event wanted = {EPOLLIN, {.ptr = connection}};

        pthread_create(&clients[number], NULL, ask, (void *)number);
        connection->socket = accept(listener, NULL, NULL);
        connection->timer = timerfd_create(CLOCK_MONOTONIC, 0);
        epoll_ctl(poller, EPOLL_CTL_ADD, connection->socket, &wanted);
        epoll_ctl(poller, EPOLL_CTL_ADD, connection->timer, &wanted);
    }
    for (int halves = 0; halves < 2 * CLIENTS * REQUESTS; halves++) {
        struct epoll_event ready;

        while (epoll_wait(poller, &ready, 1, -1) != 1) {
        }

        struct connection *connection = ready.data.ptr;
        (connection->is_waiting ? end : begin)(connection);
        connection->is_waiting ^= 1;
    }
    for (int number = 0; number < CLIENTS; number++)
        pthread_join(clients[number], NULL);
    return 0;
}
