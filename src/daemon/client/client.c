#include "daemon/client/client.h"

#include "base/units.h"
#include "daemon/client/child.h"
#include "daemon/protocol/frame.h"
#include "daemon/protocol/run_directory.h"
#include "daemon/protocol/socket.h"
#include "shared/ring/clock.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    MAX_TIMEOUT_MS = 86400000,
    WORK_TIMEOUT_FACTOR = 10,
    RETRY_PAUSE_US = 5000,
    MAX_FAILED_STARTS = 3,
};

struct client {
    int socket;
    pid_t daemon;
    int timeout_ms;
    struct error *obstacle; /* that the request under way has met */
    void (*tell)(const struct error *obstacle);
};

static struct error *timed_out(const struct client *client)
{
    struct error *error = REFUSE(REFUSED_TIMED_OUT, "Timed out: the daemon does not answer");

    if (client->daemon <= 0)
        return error;
    return error_remedy(error,
                        "If it is frozen, resume it (kill -CONT %d) or end it (kill -KILL %d): the "
                        "next\ncommand starts one that adopts its sessions. SILLAGE_TIMEOUT sets "
                        "how long to wait.",
                        client->daemon, client->daemon);
}

static struct error *hung_up(void)
{
    return error_remedy(REFUSE(REFUSED_NO_DAEMON, "The daemon ended before it answered"),
                        "`sillage status` starts another, and shows how far the command went.");
}

static struct error *transfer(struct client *client, short direction, char *bytes, size_t size,
                              int timeout_ms)
{
    while (size) {
        ssize_t done = direction == POLLIN ? recv(client->socket, bytes, size, 0)
                                           : send(client->socket, bytes, size, MSG_NOSIGNAL);

        if (done > 0) {
            bytes += done;
            size -= done;
        } else if (done == 0 || (errno != EAGAIN && errno != EINTR)) {
            return hung_up();
        } else if (poll(&(struct pollfd){client->socket, direction, 0}, 1, timeout_ms) == 0) {
            return timed_out(client);
        }
    }
    return NULL;
}

struct error *client_receive(struct client *client, int timeout_ms, struct reply *reply)
{
    char header[FRAME_HEADER_SIZE];
    size_t size;

    TRY(transfer(client, POLLIN, header, sizeof header, timeout_ms));
    TRY(frame_read_header(header, FRAME_MAX_REPLY, &size));

    AUTO_FREE char *body = allocate(size + 1, 1);

    TRY(transfer(client, POLLIN, body, size, client->timeout_ms));
    TRY(frame_read_body(body, size, &reply_shape, reply));
    return TAKE(reply->error);
}

int client_descriptor(const struct client *client)
{
    return client->socket;
}

static struct error *exchange(struct client *client, const struct request *request, int timeout_ms,
                              struct reply *reply)
{
    AUTO_BUFFER struct buffer frame = {0};
    AUTO_REPLY struct reply unwanted = {0};
    size_t size;

    frame_append(&frame, &request_shape, request);
    TRY(frame_read_header(frame.data, FRAME_MAX_REQUEST, &size));

    /* A daemon that turns a client away says why before it hangs up. */
    struct error *error = transfer(client, POLLOUT, frame.data, frame.size, timeout_ms);

    if (error && error->code != REFUSED_NO_DAEMON)
        return error;
    error_free(error);
    reply = reply ?: &unwanted;
    TRY(client_receive(client, timeout_ms, reply));
    client->obstacle = TAKE(reply->obstacle);
    if (client->obstacle) {
        reply_clear(reply);
        *reply = (struct reply){0};
    }
    if (client->obstacle && client->tell)
        client->tell(client->obstacle);
    return NULL;
}

struct error *client_begin(struct client *client, const struct request *request,
                           struct reply *reply)
{
    return exchange(client, request, client->timeout_ms * WORK_TIMEOUT_FACTOR, reply);
}

const struct error *client_obstacle(const struct client *client)
{
    return client->obstacle;
}

struct error *client_finish(struct client *client, struct reply *reply)
{
    AUTO(error_free) struct error *obstacle = TAKE(client->obstacle);
    AUTO_REPLY struct reply unwanted = {0};
    struct error *error =
        client_receive(client, client->timeout_ms * WORK_TIMEOUT_FACTOR, reply ?: &unwanted);

    if (!error || error->code != REFUSED_TIMED_OUT)
        return error;
    error_free(error);
    return error_code(error_prefix(TAKE(obstacle), "Timed out"), REFUSED_TIMED_OUT);
}

void client_tell_obstacles(struct client *client, void (*tell)(const struct error *obstacle))
{
    client->tell = tell;
}

struct error *client_request(struct client *client, const struct request *request,
                             struct reply *reply)
{
    TRY(client_begin(client, request, reply));
    return client->obstacle ? client_finish(client, reply) : NULL;
}

static struct error *try_edit(struct client *client, const char *session, config_editor *edit,
                              void *data)
{
    AUTO_REPLY struct reply current = {0};

    TRY(client_request(client, &(struct request){REQUEST_GET, .session = session}, &current));
    TRY(edit(current.session.config, data));
    return client_request(client,
                          &(struct request){REQUEST_RECONFIGURE, .session = session,
                                            .config = current.session.config,
                                            .revision = current.revision},
                          NULL);
}

struct error *client_edit(struct client *client, const char *session, config_editor *edit,
                          void *data)
{
    /* Each retry means that another client succeeded. */
    for (;;) {
        struct error *error = try_edit(client, session, edit, data);

        if (!error || error->code != REFUSED_STALE)
            return error;
        error_free(error);
    }
}

static struct error *open_socket(struct client *client, const struct home *home)
{
    if (geteuid() != 0 && !*(getenv("LTTNG_HOME") ?: "") && !*(getenv("LTTNG_RUNDIR") ?: "")) {
        client->socket = socket_connect(GROUP_SOCKET_FOLDER, GROUP_SOCKET);
        if (client->socket >= 0)
            return NULL;
        /* Going on to the user's own daemon would make their sessions seem to have vanished. */
        if (errno == ECONNREFUSED)
            return error_remedy(REFUSE(REFUSED_PERMISSION, "Root's daemon was killed"),
                                "Any session command that root runs starts it again. For a daemon "
                                "of your own, set LTTNG_HOME.");
    }
    client->socket = socket_connect(home->run_directory, CONTROL_SOCKET);
    if (client->socket >= 0)
        return NULL;
    if (errno == ENOENT || errno == ECONNREFUSED || errno == EAGAIN)
        return error_remedy(REFUSE(REFUSED_NO_DAEMON, "No session daemon is available"),
                            "Start one: sillage daemon --daemonize");
    return error_system(errno, "Cannot reach the daemon in %s", home->run_directory);
}

/* The greeting shows that the daemon is alive before it is sent anything that has an effect. */
static struct error *reach(struct client *client, const struct home *home)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (client->socket >= 0)
        close(client->socket);
    TRY(open_socket(client, home));
    if (getsockopt(client->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != 0 && peer.uid != geteuid()))
        return error_remedy(
            REFUSE(REFUSED_PERMISSION, "The daemon in %s is another user's", home->run_directory),
            "Set LTTNG_HOME to a folder of your own.");
    client->daemon = peer.pid;
    return exchange(client, &(struct request){.kind = REQUEST_HELLO}, client->timeout_ms, NULL);
}

static struct error *reach_or_start(struct client *client, char *const *start_command)
{
    uint64_t deadline = monotonic_ms() + client->timeout_ms;
    struct home home;

    run_directory_find(&home);
    for (int failed_starts = 0; monotonic_ms() < deadline;) {
        AUTO_BUFFER struct buffer output = {0};
        const struct home tried = home;
        struct error *error = reach(client, &tried);

        /* Another container's daemon may have started meanwhile, and ours have gone elsewhere. */
        run_directory_find(&home);
        if (strcmp(tried.run_directory, home.run_directory) != 0) {
            error_free(error);
            continue;
        }
        if (!error || error->code != REFUSED_NO_DAEMON || !start_command)
            return error;
        error_free(error);
        if (run_directory_is_locked(&home)) {
            usleep(RETRY_PAUSE_US);
            continue;
        }
        /* A start also fails when another client's start comes first. */
        error = spawn_and_gather(start_command, client->timeout_ms, &output);
        if (error && ++failed_starts == MAX_FAILED_STARTS)
            return error_code(error_prefix(error, "Cannot start the daemon"), REFUSED_NO_DAEMON);
        error_free(error);
    }
    return timed_out(client);
}

struct error *client_connect(char *const *start_command, struct client **client)
{
    AUTO(client_close) struct client *opened = NEW(struct client);
    const char *setting = getenv("SILLAGE_TIMEOUT");
    uint64_t timeout_ns = DEFAULT_TIMEOUT_MS * UINT64_C(1000000);

    opened->socket = -1;
    if (setting && (!parse_duration(setting, 1000000000, &timeout_ns) || timeout_ns < 1000000 ||
                    timeout_ns / 1000000 > MAX_TIMEOUT_MS))
        return error_remedy(REFUSE(REFUSED_INVALID, "SILLAGE_TIMEOUT cannot be \"%s\"", setting),
                            "Give from 1ms to 24h, such as 10s.");
    opened->timeout_ms = (int)(timeout_ns / 1000000);
    TRY(reach_or_start(opened, start_command));
    *client = TAKE(opened);
    return NULL;
}

struct error *client_connect_briefly(int timeout_ms, struct client **client)
{
    AUTO(client_close) struct client *opened = NEW(struct client);

    opened->socket = -1;
    opened->timeout_ms = timeout_ms;
    TRY(reach_or_start(opened, NULL));
    *client = TAKE(opened);
    return NULL;
}

void client_close(struct client *client)
{
    if (client && client->socket >= 0)
        close(client->socket);
    if (client)
        error_free(client->obstacle);
    free(client);
}
