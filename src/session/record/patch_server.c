#include "session/record/patch_server.h"

#include "session/record/patch_answers.h"
#include "shared/ring/clock.h"
#include "shared/seccomp.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

/* Further programs wait their turn. */
enum {
    MOST_CONNECTIONS = 128
};

/* Each has a thread, so that a program that is stopped holds nobody up. */
struct patch_connection {
    struct patch_server *server;
    int socket;
    pthread_t thread;
    bool is_waiting; /* for an answer */
    bool has_ended;
};

struct patch_server {
    int listener;
    uint64_t secret;
    char *address;
    int file_listener; /* or -1 */
    char *file;
    bool has_thread, is_closing, is_abandoned;
    pthread_t thread;
    VECTOR(struct patch_connection *) connections; /* that thread's */
    pthread_mutex_t lock;                          /* of the answers */
    struct patch_answers answers;
};

/* The name is abstract unless it starts with a slash. Gives -1 on failure. */
static int listen_at(const char *name)
{
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *end = stpcpy(address.sun_path + (*name != '/'), name);

    if (listener < 0 || bind(listener, (void *)&address, end - (char *)&address) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        return -1;
    return fcntl(listener, F_DUPFD_CLOEXEC, 0);
}

struct error *patch_server_open(struct function_choice *choice, struct patch_server **opened)
{
    uint64_t random[2] = {0};
    const bool has_secret = getrandom(random, sizeof random, 0) == sizeof random;
    AUTO_FREE char *name = format_string("sillage-patch-%" PRIx64, random[0]);
    const int listener = has_secret ? listen_at(name) : -1;

    if (listener < 0)
        return error_system(errno, "Cannot make the socket at which programs ask what to patch");

    struct patch_server *server = *opened = NEW(struct patch_server);
    *server = (struct patch_server){
        .listener = listener,
        .secret = random[1],
        .address = format_string("%ld:%" PRIx64 ":%s", seccomp_count_exactly(), random[1], name),
        .file_listener = -1,
        .file = format_string(PATCH_SOCKET_FOLDER "%s", name),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .answers.choice = choice};
    setenv(PATCH_SERVER_VARIABLE, server->address, 1);
    return NULL;
}

const char *patch_server_address(const struct patch_server *server)
{
    return server->address;
}

/* False at the end of the connection. */
static bool receive(const struct patch_connection *connection, struct patch_request *request,
                    int *file)
{
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof *file)];
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(connection->socket, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = size >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    struct stat status;

    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == sizeof control)
        memcpy(file, CMSG_DATA(rights), sizeof *file);
    if (size <= (ssize_t)offsetof(struct patch_request, path))
        return false;
    ((char *)request)[size - 1] = request->runtime[sizeof request->runtime - 1] = 0;
    return request->secret == connection->server->secret &&
           (*file < 0 || (fstat(*file, &status) == 0 && S_ISREG(status.st_mode)));
}

static bool send_answer(int socket, const struct answered_module *module)
{
    const struct buffer *answer = &module->answer;
    AUTO_CLOSE int file = memfd_create("sillage-patches", MFD_CLOEXEC);
    const int files[] = {file, module->plan.descriptor};
    const size_t size = module->plan.plan ? sizeof files : sizeof file;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof files)] = {0};
    const struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = CMSG_SPACE(size)};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), files, size);
    return file >= 0 && write(file, answer->data, answer->size) == (ssize_t)answer->size &&
           sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static bool is_own_user(int socket)
{
    struct ucred peer;

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

static bool serve_request(struct patch_connection *connection)
{
    struct patch_server *server = connection->server;
    bool goes_on = true;
    struct patch_request request;
    AUTO_CLOSE int file = -1;

    if (!receive(connection, &request, &file))
        return false;
    STORE(&connection->is_waiting, request.kind == PATCH_QUESTION, RELAXED);
    pthread_mutex_lock(&server->lock);
    if (request.kind == PATCH_QUESTION) {
        struct answered_module *module =
            patch_answers_get(&server->answers, &request, file, is_own_user(connection->socket));

        module->was_asked_for = true;
        goes_on = send_answer(connection->socket, module);
    } else if (request.kind == PATCH_FUNCTION_QUESTION) {
        struct patch_answer answer = {sizeof answer, .treatment = function_choice_of_interpreted(
                                                         server->answers.choice, request.path)};

        goes_on = send_answer(
            connection->socket,
            &(struct answered_module){.answer = {.data = (char *)&answer, .size = sizeof answer}});
    } else {
        patch_answers_note_outcome(&server->answers, &request);
    }
    pthread_mutex_unlock(&server->lock);
    STORE(&connection->is_waiting, false, RELAXED);
    return goes_on;
}

static void *serve_connection(void *argument)
{
    struct patch_connection *connection = argument;

    while (serve_request(connection))
        continue;
    /* A copy of the recorder may have the socket too. */
    shutdown(connection->socket, SHUT_RDWR);
    STORE(&connection->has_ended, true, RELEASE);
    return NULL;
}

static void end_connection(struct patch_server *server, size_t index)
{
    struct patch_connection *connection = server->connections.items[index];

    /* What it has sent can still be read. */
    shutdown(connection->socket, SHUT_RDWR);
    pthread_join(connection->thread, NULL);
    close(connection->socket);
    free(connection);
    VECTOR_REMOVE(&server->connections, index);
}

static void accept_connection(struct patch_server *server, int listener)
{
    const int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (socket < 0) {
        /* With no descriptor to spare, the listener stays readable. */
        poll(NULL, 0, errno == EAGAIN ? 0 : 1);
        return;
    }

    struct patch_connection *connection = NEW(struct patch_connection);
    *connection = (struct patch_connection){server, .socket = socket};
    if ((!geteuid() || is_own_user(socket)) &&
        pthread_create(&connection->thread, NULL, serve_connection, connection) == 0) {
        *VECTOR_ADD(&server->connections) = connection;
        return;
    }
    close(socket);
    free(connection);
}

static void *listen_for_programs(void *argument)
{
    struct patch_server *server = argument;
    uint64_t next_beat = 0;

    while (!LOAD(&server->is_closing, ACQUIRE)) {
        const bool has_room = server->connections.count < MOST_CONNECTIONS;
        const short events = has_room ? POLLIN : 0;
        struct pollfd listeners[] = {{server->listener, events, 0},
                                     {server->file_listener, events, 0}};

        poll(listeners, COUNT_OF(listeners),
             !has_room                   ? 1
             : server->connections.count ? PATCH_HEARTBEAT_MS
                                         : -1);
        for (size_t index = 0; index < COUNT_OF(listeners); index++)
            if (listeners[index].revents == POLLIN)
                accept_connection(server, listeners[index].fd);

        const bool beats = monotonic_now() >= next_beat;
        if (beats)
            next_beat = monotonic_now() + PATCH_HEARTBEAT_MS * UINT64_C(1000000);
        for (size_t index = server->connections.count; index--;) {
            const struct patch_connection *connection = server->connections.items[index];

            if (LOAD(&connection->has_ended, ACQUIRE))
                end_connection(server, index);
            else if (beats && LOAD(&connection->is_waiting, RELAXED))
                send(connection->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        }
    }
    while (server->connections.count)
        end_connection(server, server->connections.count - 1);
    return NULL;
}

struct error *patch_server_start(struct patch_server *server)
{
    sigset_t all, former;

    server->file_listener = listen_at(server->file);
    /* The recorder's own helpers are not to be traced. */
    unsetenv(PATCH_SERVER_VARIABLE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    const int number = pthread_create(&server->thread, NULL, listen_for_programs, server);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    server->has_thread = !number;
    return number ? error_system(number, "Cannot start a thread") : NULL;
}

static void stop(struct patch_server *server)
{
    STORE(&server->is_closing, true, RELEASE);
    shutdown(server->listener, SHUT_RDWR);
    unlink(server->file);
    if (server->has_thread)
        pthread_join(server->thread, NULL);
    server->has_thread = false;
}

void patch_server_close(struct patch_server *server)
{
    if (!server)
        return;
    stop(server);
    close(server->listener);
    close_cleanup(&server->file_listener);
    free(server->file);
    patch_answers_free(&server->answers);
    VECTOR_FREE(&server->connections);
    free(server->address);
    free(server);
}

void patch_server_prepare(struct patch_server *server, const char *path, int file, bool is_main,
                          bool is_own_users)
{
    struct patch_request request = {.kind = PATCH_QUESTION, .is_main = is_main};

    strncpy(request.path, path, sizeof request.path - 1);
    pthread_mutex_lock(&server->lock);
    patch_answers_get(&server->answers, &request, file, is_own_users);
    pthread_mutex_unlock(&server->lock);
}

bool patch_server_list_traced(struct patch_server *server, string_vector *paths)
{
    if (!server || server->is_abandoned)
        return false;
    pthread_mutex_lock(&server->lock);
    patch_answers_list_traced(&server->answers, paths);
    pthread_mutex_unlock(&server->lock);
    return true;
}

void patch_server_summarize(struct patch_server *server, struct buffer *text)
{
    if (!server)
        return;
    stop(server);
    patch_answers_summarize(&server->answers, text);
}

void patch_server_abandon(struct patch_server *server)
{
    if (!server)
        return;
    shutdown(server->listener, SHUT_RDWR);
    unlink(server->file);
    server->is_abandoned = true;
}
