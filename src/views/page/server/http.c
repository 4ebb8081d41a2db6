/*
 * The server of `sillage ui`. Any user of the machine can connect to loopback, so every path starts
 * with a random token. A web site can point a name of its own at loopback, so `Host` is checked
 * too.
 */
#include "views/page/server/site.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>

enum {
    TOKEN_LENGTH = 32,
    MOST_CONNECTIONS = 256,
    IDLE_SECONDS = 60,
    REQUEST_MEMORY = 256 << 10, /* which holds the address, and with that the SQL */
    ANSWER_NAMES_SIZE = 8000000,
    LONGEST_ANSWERED_VALUE = 2000,
    ANSWER_DESCRIPTOR = STDERR_FILENO + 1,
    ANSWER_CHUNK = 64 << 10,
};

#define JSON_TYPE "application/json"

static const struct {
    const char *path;
    answerer *answer;
} routes[] = {
    {"view", answer_view},       {"events", answer_events}, {"details", answer_details},
    {"stretch", answer_stretch}, {"sql", answer_sql},       {"explain", answer_explain},
};

struct web_server {
    struct site *site;
    char token[TOKEN_LENGTH + 1];
    char *page;
    size_t page_size;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               const void *body, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);

    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "X-Frame-Options", "DENY");

    const enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return respond(connection, status, "text/plain", why, strlen(why));
}

/* With any port, since ssh may forward it from another. */
static bool names_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};

    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;

        const char *rest = host + strlen(names[i]);
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* It takes as long however much of the token is right. */
static bool has_token(const struct web_server *server, const char *path)
{
    unsigned differences = 0;

    if (strlen(path) < TOKEN_LENGTH + 2 || path[0] != '/' || path[TOKEN_LENGTH + 1] != '/')
        return false;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        differences |= path[i + 1] ^ server->token[i];
    return !differences;
}

static const char *look_up_argument(void *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static _Noreturn void be_answerer(struct site *site, struct MHD_Connection *connection,
                                  answerer *answer, int descriptor)
{
    struct question question = {site, look_up_argument, .context = connection};
    json_object *json = NULL;

    /* Other questions' pipes and connections must not stay open for as long as this one takes. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(descriptor, ANSWER_DESCRIPTOR);
    closefrom(ANSWER_DESCRIPTOR + 1);
    page_texts_start(&question.texts, site->analysis, ANSWER_NAMES_SIZE);
    question.texts.index = site->index;
    question.texts.start = site->index->header->start;
    question.texts.longest_value = LONGEST_ANSWERED_VALUE;

    const struct error *error = answer(&question, &json);
    FILE *out = fdopen(ANSWER_DESCRIPTOR, "w");

    json = error ? JSON_OBJECT({"error", page_text(error->cause, SIZE_MAX)},
                               {"remedy", page_text(error->remedy, SIZE_MAX)})
                 : page_with_texts(&question.texts, json);
    _exit(!out || fputs(json_text_of(json), out) < 0 || fflush(out) != 0);
}

/* False if the browser has hung up first, as it does when the user has moved on. */
static bool await_answer(struct MHD_Connection *connection, int descriptor, struct buffer *answer)
{
    struct pollfd watched[] = {
        {descriptor, .events = POLLIN},
        {MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
         .events = POLLRDHUP},
    };

    while ((poll(watched, COUNT_OF(watched), -1) >= 0 || errno == EINTR) && !watched[1].revents) {
        if (!watched[0].revents)
            continue;

        const ssize_t count = read(descriptor, buffer_reserve(answer, ANSWER_CHUNK), ANSWER_CHUNK);
        if (count <= 0)
            return true;
        answer->size += count;
    }
    return false;
}

static enum MHD_Result answer_in_child(struct site *site, struct MHD_Connection *connection,
                                       answerer *answer)
{
    AUTO_BUFFER struct buffer json = {0};
    int ends[2], status = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Cannot make a pipe.\n");

    AUTO_CLOSE int reading = ends[0];
    const pid_t child = fork();
    if (child == 0)
        be_answerer(site, connection, answer, ends[1]);
    close(ends[1]);
    if (child < 0)
        return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Cannot start a process.\n");

    const bool is_awaited = await_answer(connection, reading, &json);
    if (!is_awaited)
        kill(child, SIGKILL);
    waitpid(child, &status, 0);
    if (!is_awaited)
        return MHD_NO;
    if (status)
        return refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
                      "The process that worked on this has died, perhaps for lack of memory.\n");
    return respond(connection, MHD_HTTP_OK, JSON_TYPE, json.data, json.size);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    const struct web_server *server = context;
    const struct trace_index *index = server->site->index;

    (void)version, (void)upload, (void)upload_size;
    if (!names_loopback(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "This answers only as localhost.\n");
    if (!has_token(server, path))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Open the whole address that `sillage ui` printed.\n");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "This takes only GET.\n");
    /* An answer to the first call, before the request has ended, would close the connection. */
    if (!*state) {
        *state = context;
        return MHD_YES;
    }
    path += TOKEN_LENGTH + 2;
    if (!*path)
        return respond(connection, MHD_HTTP_OK, "text/html; charset=utf-8", server->page,
                       server->page_size);
    if (strcmp(path, "overview") == 0)
        return respond(connection, MHD_HTTP_OK, JSON_TYPE,
                       index->bytes + index->header->overview.offset, index->header->overview.size);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(path, routes[i].path) == 0)
            return answer_in_child(server->site, connection, routes[i].answer);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

/* The library would do this too, but not say why it failed. */
static struct error *listen_on_loopback(uint16_t *port, int *listener)
{
    struct sockaddr_in address = {AF_INET, htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    AUTO_CLOSE int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(made, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(made, SOMAXCONN) != 0 ||
        getsockname(made, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return error_remedy(error_system(errno, "Cannot listen on 127.0.0.1:%u", *port),
                            "Without --port, it takes any port that is free.");
    *port = ntohs(address.sin_port);
    *listener = made;
    made = -1;
    return NULL;
}

DEFINE_CLEANUP(struct MHD_Daemon *, MHD_stop_daemon)

static struct error *serve(struct web_server *server, uint16_t port)
{
    sigset_t stops;
    int listener = -1;

    TRY(listen_on_loopback(&port, &listener));
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGHUP);
    sigprocmask(SIG_BLOCK, &stops, NULL);

    AUTO(MHD_stop_daemon)
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_MEMORY, MHD_OPTION_END);
    if (!daemon)
        return error_system(errno, "Cannot start the server");
    printf("http://127.0.0.1:%u/%s/\n", port, server->token);
    fflush(stdout);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Open that in a browser. Ctrl-C stops it.\n");
    if (isatty(STDERR_FILENO) && getenv("SSH_CONNECTION"))
        fprintf(stderr, "From your own machine, first run: ssh -NL %u:127.0.0.1:%u THIS_HOST\n",
                port, port);
    sigwait(&stops, &(int){0});
    return NULL;
}

struct error *site_serve(struct site *site, uint16_t port)
{
    struct web_server server = {.site = site};
    uint64_t random[2];

    if (getentropy(random, sizeof random) != 0)
        return error_system(errno, "Cannot get a random token");
    snprintf(server.token, sizeof server.token, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);

    FILE *page = open_memstream(&server.page, &server.page_size);
    page_write(page, NULL);
    fclose(page);

    struct error *error = serve(&server, port);
    free(server.page);
    return error;
}
