#include "stream/relay/service.h"

#include "stream/relay/archive.h"
#include "stream/relay/link.h"
#include "stream/relay/server.h"

#include <fcntl.h>
#include <openssl/ssl.h>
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

static struct error *listen_all(struct relay_server *server, const struct relay_options *options)
{
    bool senders_exposed = false, viewers_exposed = false;

    TRY(server_listen(server, options->control_url, PEER_SENDER, &senders_exposed));
    if (options->data_url)
        TRY(server_listen(server, options->data_url, PEER_SENDER, &senders_exposed));
    TRY(server_listen(server, options->live_url, PEER_VIEWER, &viewers_exposed));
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

struct error *relay_serve(struct relay_options *options)
{
    AUTO_FREE char *root = NULL;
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
    TRY(listen_all(server, options));
    TRY(go_to_background(options));
    if (relay->verbose || isatty(STDERR_FILENO))
        fprintf(stderr, "Listening. Traces go to %s\n", root);

    struct error *error = server_run(server);

    quotas_free(&relay->quotas);
    return error;
}
