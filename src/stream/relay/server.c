#include "stream/relay/server.h"

#include "base/url.h"
#include "shared/ring/clock.h"
#include "stream/live/abi.h"
#include "stream/relay/peer.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/param.h>

enum {
    MAX_PEERS = 4096,
    MAX_VIEWERS = 64,
    DESCRIPTORS_OF_A_PEER = 2, /* a socket and a note */
    OTHER_DESCRIPTORS = LIVE_MAX_PINNED_FILES + 32,
    SWEEP_MS = 1000,
};

struct relay_listener {
    int socket;
    enum peer_kind kind;
};

struct relay_server {
    struct relay_state *relay;
    SSL_CTX *tls;
    int epoll;
    size_t most_peers;
    VECTOR(struct relay_listener) listeners;
    VECTOR(struct peer *) peers;   /* oldest first */
    VECTOR(struct peer *) viewers; /* those of the peers that are */
    uint64_t sweep_at_ms;          /* 0 if no peer has a deadline */
    bool has_done_peers;
};

static volatile sig_atomic_t told_to_stop;

struct error *server_open(struct relay_state *relay, SSL_CTX *tls, uint64_t descriptor_limit,
                          struct relay_server **server)
{
    if (descriptor_limit < OTHER_DESCRIPTORS + DESCRIPTORS_OF_A_PEER)
        return error_remedy(error_new("A relay needs at least %d descriptors",
                                      OTHER_DESCRIPTORS + DESCRIPTORS_OF_A_PEER),
                            "Raise --fd-pool-size, or the limit on open files (ulimit -n).");

    int epoll = epoll_create1(EPOLL_CLOEXEC);

    if (epoll < 0)
        return error_system(errno, "Cannot start the relay");
    *server = NEW(struct relay_server);
    **server = (struct relay_server){
        .relay = relay,
        .tls = tls,
        .epoll = epoll,
        .most_peers =
            MIN(MAX_PEERS, (descriptor_limit - OTHER_DESCRIPTORS) / DESCRIPTORS_OF_A_PEER),
    };
    return NULL;
}

void server_close(struct relay_server *server)
{
    VECTOR_FOR_EACH(peer, &server->peers)
        peer_free(*peer);
    VECTOR_FOR_EACH(listener, &server->listeners)
        close(listener->socket);
    VECTOR_FREE(&server->peers);
    VECTOR_FREE(&server->viewers);
    VECTOR_FREE(&server->listeners);
    close(server->epoll);
    free(server);
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* Gives 0 or an errno. */
static int listen_on(struct relay_server *server, const struct addrinfo *address,
                     enum peer_kind kind)
{
    AUTO_CLOSE int descriptor =
        socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct epoll_event event = {.events = EPOLLIN};

    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(descriptor, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(descriptor, SOMAXCONN) != 0 ||
        epoll_ctl(server->epoll, EPOLL_CTL_ADD, descriptor, &event) != 0)
        return errno;
    *VECTOR_ADD(&server->listeners) = (struct relay_listener){descriptor, kind};
    descriptor = -1;
    return 0;
}

/* The port lies at the same place in both families' addresses. */
static int listen_on_chosen(struct relay_server *server, struct addrinfo *address,
                            enum peer_kind kind, uint16_t *port)
{
    struct sockaddr_in6 bound = {0};

    ((struct sockaddr_in *)address->ai_addr)->sin_port = htons(*port);

    const int number = listen_on(server, address, kind);

    if (!number && getsockname(server->listeners.items[server->listeners.count - 1].socket,
                               (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) == 0)
        *port = ntohs(bound.sin6_port);
    return number;
}

/* A hosts file may give one address twice. */
static bool comes_again(const struct addrinfo *address)
{
    for (const struct addrinfo *later = address->ai_next; later; later = later->ai_next)
        if (later->ai_addrlen == address->ai_addrlen &&
            memcmp(later->ai_addr, address->ai_addr, address->ai_addrlen) == 0)
            return true;
    return false;
}

struct error *server_listen(struct relay_server *server, const char *url, enum peer_kind kind,
                            bool *exposed, uint16_t *chosen_port)
{
    AUTO_URL struct url place = {0};
    AUTO(freeaddrinfo) struct addrinfo *addresses = NULL;
    size_t before = server->listeners.count;
    int number = 0;

    TRY(url_parse(url, kind == PEER_SENDER ? RELAY_PORT : LIVE_PORT, &place));
    if (*place.path || place.spool_size || place.tls_folder)
        return error_remedy(error_new("Cannot listen on %s", url), "Give only tcp://HOST:PORT.");
    TRY(url_resolve(&place, &addresses));
    for (struct addrinfo *address = addresses; address; address = address->ai_next) {
        if (comes_again(address))
            continue;
        number = chosen_port ? listen_on_chosen(server, address, kind, chosen_port)
                             : listen_on(server, address, kind);
        if (number == EADDRINUSE)
            return error_remedy(error_system(number, "Cannot listen on %s", url),
                                "Another relay may be running. End it, or choose another port.");
        *exposed |= !number && !is_loopback(address->ai_addr);
    }
    /* "localhost" names an IPv6 address even where IPv6 is off, so one success is enough. */
    return server->listeners.count > before ? NULL
                                            : error_system(number, "Cannot listen on %s", url);
}

static char *describe_address(const struct sockaddr_storage *address, socklen_t size)
{
    char host[INET6_ADDRSTRLEN + 16] = "?", port[8] = "?";

    getnameinfo((const struct sockaddr *)address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return format_string("%s port %s", host, port);
}

static void sweep(struct relay_server *server)
{
    uint64_t now = monotonic_ms();
    size_t kept = 0;

    server->sweep_at_ms = 0;
    server->has_done_peers = false;
    server->viewers.count = 0;
    VECTOR_FOR_EACH(item, &server->peers) {
        struct peer *peer = *item;

        if (!peer->done && !peer_is_held(peer) && peer->deadline_ms && now >= peer->deadline_ms)
            peer_drop(peer, error_new("It fell silent"));
        if (peer->done || (peer->receiver && receiver_phase(peer->receiver) == RECEIVER_OVER)) {
            peer_free(peer);
            continue;
        }
        if (peer->deadline_ms)
            server->sweep_at_ms = now + SWEEP_MS;
        if (peer->viewer)
            *VECTOR_ADD(&server->viewers) = peer;
        server->peers.items[kept++] = peer;
    }
    server->peers.count = kept;
}

/* At a limit, the oldest peer that has not said who it is gives way, so it locks nobody out. */
static bool make_room(struct relay_server *server, enum peer_kind kind)
{
    bool too_many_viewers = kind == PEER_VIEWER && server->viewers.count >= MAX_VIEWERS;

    if (server->peers.count < server->most_peers && !too_many_viewers)
        return true;
    VECTOR_FOR_EACH(item, &server->peers) {
        if (!peer_has_greeted(*item) && ((*item)->viewer || !too_many_viewers)) {
            peer_drop(*item, error_new("It had said nothing, and its place was needed"));
            sweep(server);
            return true;
        }
    }
    return false;
}

static void watch_deadline(struct relay_server *server, const struct peer *peer)
{
    if (peer->deadline_ms && !server->sweep_at_ms)
        server->sweep_at_ms = monotonic_ms() + SWEEP_MS;
}

static void admit(struct relay_server *server, const struct relay_listener *listener)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    int descriptor =
        accept4(listener->socket, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (descriptor < 0)
        return;

    bool sends = listener->kind == PEER_SENDER, has_room = make_room(server, listener->kind);
    struct peer *peer = peer_new(
        descriptor, describe_address(&address, size), sends ? receiver_new(server->relay) : NULL,
        sends ? NULL : viewer_new(&server->relay->broadcasts), server->tls);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = peer};

    if (!has_room || epoll_ctl(server->epoll, EPOLL_CTL_ADD, descriptor, &event) != 0) {
        peer_drop(peer, error_new("The relay has all the %s that it can take",
                                  sends ? "connections" : "viewers"));
        peer_free(peer);
        return;
    }
    *VECTOR_ADD(&server->peers) = peer;
    if (!sends)
        *VECTOR_ADD(&server->viewers) = peer;
    watch_deadline(server, peer);
}

static void give_turn(struct relay_server *server, struct peer *peer)
{
    peer_take_turn(peer);
    server->has_done_peers |= peer->done;
    watch_deadline(server, peer);
    if (peer->link.needs_write != peer->waits_to_write) {
        struct epoll_event event = {peer->link.needs_write ? EPOLLOUT : EPOLLIN, {.ptr = peer}};

        epoll_ctl(server->epoll, EPOLL_CTL_MOD, peer->link.socket, &event);
        peer->waits_to_write = peer->link.needs_write;
    }
}

static void note_stop(int number)
{
    (void)number;
    told_to_stop = true;
}

struct error *server_run(struct relay_server *server)
{
    sigset_t stopping, while_waiting;

    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    sigemptyset(&while_waiting);
    signal(SIGINT, note_stop);
    signal(SIGTERM, note_stop);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    while (!told_to_stop) {
        struct epoll_event events[64];
        bool knocked = false;

        /* Blocked only here, so that a signal can neither be missed nor be starved by peers. */
        sigprocmask(SIG_BLOCK, &stopping, NULL);

        int count = told_to_stop ? 0
                                 : epoll_pwait(server->epoll, events, COUNT_OF(events),
                                               server->sweep_at_ms ? SWEEP_MS : -1, &while_waiting);

        if (count < 0 && errno != EINTR)
            return error_system(errno, "Cannot wait for peers");
        sigprocmask(SIG_UNBLOCK, &stopping, NULL);
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr)
                give_turn(server, events[i].data.ptr);
            else
                knocked = true;
        }
        VECTOR_FOR_EACH(viewer, &server->viewers)
            if (peer_has_news(*viewer))
                give_turn(server, *viewer);
        /* Peers are freed only from here on, when no event points at them. */
        if (server->has_done_peers ||
            (server->sweep_at_ms && monotonic_ms() >= server->sweep_at_ms))
            sweep(server);
        if (knocked)
            VECTOR_FOR_EACH(listener, &server->listeners)
                admit(server, listener);
    }
    return NULL;
}
