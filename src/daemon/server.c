#include "daemon/server.h"

#include "config/refusal.h"
#include "daemon/agents/agents.h"
#include "daemon/listener.h"
#include "daemon/policy.h"
#include "daemon/shutdown.h"
#include "daemon/subscriptions.h"
#include "daemon/triggers.h"
#include "shared/ring/clock.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

enum {
    MAX_CONNECTIONS = 512,
    /* For a message that is half sent, and for a silent client while others queue for a place. */
    PATIENCE_MS = 3000,
    ACCEPT_PAUSE_MS = 100,
    /* How often calls that are under way are checked for a session that is stuck. */
    REVIEW_PERIOD_MS = 100,
};

struct daemon_server {
    struct daemon_listener listener;
    struct service service;
    int poller;
    int signals;
    size_t connection_limit;
    bool accepting;
    int64_t accept_again; /* after accept() found no descriptor or no memory */
};

/* An event's pointer is a connection, or the address of one of the server's own members. */
static int watch(struct daemon_server *server, int operation, int descriptor, uint32_t events,
                 void *what)
{
    return epoll_ctl(server->poller, operation, descriptor,
                     &(struct epoll_event){events, {.ptr = what}});
}

/* Clients get a quarter of the descriptors at most, so that the drain always has enough. */
static size_t connection_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max / 4 < MAX_CONNECTIONS ? limit.rlim_max / 4 : MAX_CONNECTIONS;
}

static int open_signals(void)
{
    sigset_t ending;

    signal(SIGPIPE, SIG_IGN);
    /* A file that reaches `ulimit -f` is then a failed write like any other. */
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    sigprocmask(SIG_SETMASK, &ending, NULL);
    return signalfd(-1, &ending, SFD_CLOEXEC);
}

struct error *server_open(const struct server_options *options, struct daemon_server **opened)
{
    AUTO(server_close) struct daemon_server *server = NEW(struct daemon_server);
    struct service *service = &server->service;

    service->no_kernel = options->no_kernel;
    memcpy(service->most_event_triggers, options->most_event_triggers,
           sizeof service->most_event_triggers);
    service->trace_format = options->trace_format;
    server->connection_limit = connection_limit();
    server->signals = open_signals();
    server->poller = epoll_create1(EPOLL_CLOEXEC);
    service->call_ended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    engine_lock();
    TRY(listener_open(&server->listener, options->group));
    TRY(open_daemon_engine(&server->listener.home, options->relay, &service->engine));
    TRY(triggers_open(service->engine, perform_action, service, &service->triggers));
    TRY(agents_open(service->engine, &server->listener.home, options->agent_port,
                    server->connection_limit, &service->agents));
    if (watch(server, EPOLL_CTL_ADD, server->signals, EPOLLIN, &server->signals) != 0 ||
        watch(server, EPOLL_CTL_ADD, agents_descriptor(service->agents), EPOLLIN,
              &service->agents) != 0 ||
        watch(server, EPOLL_CTL_ADD, service->call_ended, EPOLLIN, &service->call_ended) != 0 ||
        watch(server, EPOLL_CTL_ADD, triggers_descriptor(service->triggers), EPOLLIN,
              &service->triggers) != 0 ||
        watch(server, EPOLL_CTL_ADD, service->engine->events, EPOLLIN, service) != 0)
        return error_system(errno, "Cannot set up the daemon's event loop");
    *opened = TAKE(server);
    return NULL;
}

/* It keeps the engine's lock, so a worker that was stuck gets no further. */
void server_close(struct daemon_server *server)
{
    if (server->service.agents)
        agents_close(server->service.agents);
    if (server->service.triggers)
        triggers_close(server->service.triggers);
    if (server->service.engine)
        engine_close(server->service.engine);
    listener_close(&server->listener);
    /* Last, so that a client that asked the daemon to quit knows that it has. */
    VECTOR_FOR_EACH(connection, &server->service.connections)
        connection_free(*connection);
    VECTOR_FREE(&server->service.connections);
    VECTOR_FREE(&server->service.calls);
    close_cleanup(&server->service.call_ended);
    close_cleanup(&server->poller);
    close_cleanup(&server->signals);
    free(server);
}

pid_t server_predecessor(const struct daemon_server *server)
{
    return server->listener.predecessor;
}

bool server_has_sessions(const struct daemon_server *server)
{
    return engine_session_count(server->service.engine) > 0;
}

static bool is_full(const struct daemon_server *server)
{
    return server->service.connections.count >= server->connection_limit;
}

static void accept_client(struct daemon_server *server, int listening)
{
    int socket = accept4(listening, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (socket < 0) {
        if (errno != EAGAIN && errno != ECONNABORTED)
            server->accept_again = monotonic_ms() + ACCEPT_PAUSE_MS;
        return;
    }

    struct connection *connection = connection_new(socket);

    *VECTOR_ADD(&server->service.connections) = connection;
    connection->watched = EPOLLIN;
    connection->dead |= watch(server, EPOLL_CTL_ADD, socket, EPOLLIN, connection) != 0;
    if (!listener_admits(&server->listener, connection))
        connection_turn_away(
            connection, error_remedy(REFUSE(REFUSED_PERMISSION, "This daemon is another user's"),
                                     "For a daemon of your own, set LTTNG_HOME."));
}

/* A client's next request waits until it has taken the last reply, which bounds what it holds. */
static void serve_client(struct daemon_server *server, struct connection *connection,
                         uint32_t events)
{
    struct request request = {0};

    if (connection->dead)
        return;
    if (connection->output.size) {
        connection_flush(connection);
        tell_of_missed_firings(connection);
    } else if (connection->call) {
        connection->dead = events & (EPOLLHUP | EPOLLERR);
    } else if (connection_read(connection, &request)) {
        connection->call = call_new(&server->service, connection->peer, request);
        connection->call->connection = connection;
        call_start(connection->call);
    }
}

/* When the daemon gives up on a client; INT64_MAX for never. */
static int64_t deadline_of(const struct daemon_server *server, const struct connection *connection)
{
    if (connection->call && !connection->call->obstacle)
        return INT64_MAX;
    if (connection->input.size || (is_full(server) && !connection->subscribed))
        return connection->waiting_since + PATIENCE_MS;
    return INT64_MAX;
}

static struct error *explain_deadline(const struct connection *connection)
{
    if (!connection->call)
        return REFUSE(REFUSED_TIMED_OUT, "The daemon waited too long for a request");
    return error_remedy(REFUSE(REFUSED_STUCK, "%s", connection->call->obstacle->cause), "%s",
                        connection->call->obstacle->remedy);
}

static void set_accepting(struct daemon_server *server, bool accepting)
{
    for (int i = 0; i < SOCKET_COUNT && accepting != server->accepting; i++) {
        int *socket = &server->listener.sockets[i];

        if (*socket >= 0)
            watch(server, accepting ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, *socket, EPOLLIN, socket);
    }
    server->accepting = accepting;
}

/*
 * Drops the clients that are done or overdue, and gives the time that the loop may sleep. They are
 * judged as of the last poll, since a client is not late while the daemon is busy with another.
 */
static int tidy(struct daemon_server *server, int64_t polled)
{
    int64_t now = monotonic_ms();
    int64_t next = server->accept_again > now ? server->accept_again : INT64_MAX;

    if (calls_review(&server->service) && now + REVIEW_PERIOD_MS < next)
        next = now + REVIEW_PERIOD_MS;
    for (size_t i = 0; i < server->service.connections.count;) {
        struct connection *connection = server->service.connections.items[i];
        int64_t deadline = deadline_of(server, connection);
        uint32_t wanted = connection->output.size ? EPOLLOUT : connection->call ? 0 : EPOLLIN;

        if (!connection->dead && deadline <= polled)
            connection_turn_away(connection, explain_deadline(connection));
        if (connection->dead) {
            if (connection->call)
                connection->call->connection = NULL;
            watch(server, EPOLL_CTL_DEL, connection->socket, 0, NULL);
            connection_free(connection);
            VECTOR_REMOVE(&server->service.connections, i);
            continue;
        }
        if (wanted != connection->watched)
            watch(server, EPOLL_CTL_MOD, connection->socket, wanted, connection);
        connection->watched = wanted;
        next = deadline < next ? deadline : next;
        i++;
    }
    set_accepting(server, !is_full(server) && server->accept_again <= now);
    if (next == INT64_MAX)
        return -1;
    return next > now ? (int)(next - now) : 0;
}

static void handle(struct daemon_server *server, void *what, uint32_t events)
{
    int *sockets = server->listener.sockets;

    if (what == &server->signals)
        server->service.quitting = true;
    else if (what == &server->service.call_ended)
        eventfd_read(server->service.call_ended, &(eventfd_t){0});
    else if (what == &server->service)
        engine_dispatch(server->service.engine);
    else if (what == &server->service.agents)
        agents_dispatch(server->service.agents);
    else if (what == &server->service.triggers)
        triggers_dispatch(server->service.triggers);
    else if (what == &sockets[OWN_SOCKET] || what == &sockets[GROUPS_SOCKET])
        accept_client(server, *(int *)what);
    else
        serve_client(server, what, events);
}

struct error *server_run(struct daemon_server *server)
{
    for (int64_t polled = 0; !server->service.quitting;) {
        struct epoll_event events[MAX_CONNECTIONS + 8];
        const int timeout_ms = tidy(server, polled);

        engine_unlock();

        const int count = epoll_wait(server->poller, events, COUNT_OF(events), timeout_ms);
        const int failure = count < 0 ? errno : 0;
        if (count >= 0)
            polled = monotonic_ms();
        engine_lock();
        if (failure && failure != EINTR)
            return error_system(failure, "The daemon's event loop failed");
        for (int i = 0; i < count; i++)
            handle(server, events[i].data.ptr, events[i].events);
    }
    return service_shut_down(&server->service);
}
