#include "stream/relay/service.h"

#include "session/store/store.h"
#include "stream/relay/archive.h"
#include "stream/relay/link.h"
#include "stream/relay/server.h"

#include <fcntl.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

DEFINE_CLEANUP(SSL_CTX *, SSL_CTX_free)

static uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max;
}

/* The file appears whole, since scripts wait for it to exist. */
static struct error *note_port(const char *folder, const char *name, uint16_t port,
                               string_vector *notes)
{
    char *path = *VECTOR_ADD(notes) = format_string("%s%s.port", folder, name);
    AUTO_FREE char *draft = format_string("%s.%d", path, getpid());

    TRY(make_folders(folder, 0770));

    AUTO_CLOSE int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);

    if (file < 0 || dprintf(file, "%hu\n", port) < 0 || rename(draft, path) != 0)
        return error_system(errno, "Cannot write %s", path);
    return NULL;
}

/* Adds the files that it writes to `notes`. */
static struct error *listen_all(struct relay_server *server, const struct relay_options *options,
                                string_vector *notes)
{
    bool senders_exposed = false, viewers_exposed = false;
    const struct {
        const char *name, *url;
        enum peer_kind kind;
        bool *exposed;
    } ports[] = {
        {"control", options->control_url, PEER_SENDER, &senders_exposed},
        {"data", options->data_url, PEER_SENDER, &senders_exposed},
        {"live", options->live_url, PEER_VIEWER, &viewers_exposed},
    };

    for (size_t at = 0; at < COUNT_OF(ports); at++) {
        const char *url = ports[at].url, *colon = url ? strrchr(url, ':') : NULL;
        const bool is_chosen = options->port_folder && colon && strcmp(colon, ":0") == 0;
        AUTO_FREE char *host = is_chosen ? copy_bytes(url, colon - url) : NULL;
        uint16_t port = 0;

        if (url)
            TRY(server_listen(server, host ?: url, ports[at].kind, ports[at].exposed,
                              is_chosen ? &port : NULL));
        if (is_chosen)
            TRY(note_port(options->port_folder, ports[at].name, port, notes));
    }
    if (senders_exposed && !options->tls_folder)
        error_warn(error_remedy(error_new("The relay listens beyond loopback without TLS"),
                                "Whoever reaches it can store files under any host's name, and "
                                "traces cross the network in the clear. Add --tls=DIR."));
    if (viewers_exposed)
        error_warn(error_remedy(error_new("The live port is open beyond loopback, and its protocol "
                                          "has no TLS"),
                                "Whoever reaches it can read every live session. Prefer a tunnel, "
                                "such as `ssh -L 5344:localhost:5344`."));
    return NULL;
}

/* The parent writes the file, so that it is there when the command returns. */
static struct error *go_to_background(const struct relay_options *options)
{
    const char *path = options->pid_file;
    AUTO_CLOSE int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644) : -1;

    if (path && file < 0)
        return error_system(errno, "Cannot write %s", path);

    pid_t pid = options->detaches ? fork() : getpid();

    if (pid < 0)
        return error_system(errno, "Cannot go into the background");
    if (pid && path)
        dprintf(file, "%d\n", pid);
    if (pid && options->detaches)
        _exit(0);
    if (options->detaches)
        setsid();
    if (options->closes_streams &&
        !(freopen("/dev/null", "r", stdin) && freopen("/dev/null", "w", stdout) &&
          freopen("/dev/null", "w", stderr)))
        return error_system(errno, "Cannot open /dev/null");
    return NULL;
}

/* A server in the background must not keep its starter's file system from being unmounted. */
static struct error *leave_directory(string_vector *notes)
{
    VECTOR_FOR_EACH(path, notes) {
        char *absolute = realpath(*path, NULL);

        if (absolute) {
            free(*path);
            *path = absolute;
        }
    }
    return chdir("/") == 0 ? NULL : error_system(errno, "Cannot leave the current folder");
}

struct error *relay_serve(struct relay_options *options)
{
    AUTO_FREE char *root = NULL;
    AUTO_STRINGS string_vector notes = {0};
    AUTO(SSL_CTX_free) SSL_CTX *tls = NULL;
    AUTO(server_close) struct relay_server *server = NULL;
    const uint64_t limit = raise_descriptor_limit();
    struct relay_state *relay = &options->relay;

    TRY(quotas_parse(options->quota, &relay->quotas));
    TRY(archives_recover(options->output));
    if (!(relay->root = root = realpath(options->output, NULL)))
        return error_system(errno, "Cannot use %s", options->output);
    if (options->tls_folder)
        TRY(tls_context_open(options->tls_folder, &tls));
    TRY(server_open(relay, tls, MIN(options->most_descriptors, limit), &server));
    TRY(listen_all(server, options, &notes));
    TRY(go_to_background(options));
    if (options->pid_file)
        *VECTOR_ADD(&notes) = copy_string(options->pid_file);
    if (options->detaches && !options->keeps_directory)
        TRY(leave_directory(&notes));
    if (options->ready_process)
        kill(options->ready_process, SIGUSR1);
    if (relay->verbose || isatty(STDERR_FILENO))
        fprintf(stderr, "Listening. Traces go to %s\n", root);

    struct error *error = server_run(server);

    VECTOR_FOR_EACH(path, &notes)
        unlink(*path);
    quotas_free(&relay->quotas);
    return error;
}
