#include "cli/session/local_relay.h"

#include "base/prefix.h"
#include "cli/result.h"
#include "daemon/client/child.h"
#include "stream/relay/protocol.h"

#include <netinet/in.h>

enum {
    START_TIMEOUT_MS = 30000
};

static bool is_port_closed(void)
{
    AUTO_CLOSE int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(RELAY_PORT),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    return connect(connection, (const struct sockaddr *)&address, sizeof address) != 0 &&
           errno == ECONNREFUSED;
}

struct error *ensure_local_relay(void)
{
    AUTO_FREE char *own = NULL;
    AUTO_BUFFER struct buffer output = {0};

    if (!is_port_closed())
        return NULL;
    TRY(prefix_path(COMPAT_DIRECTORY "/bin/lttng-relayd", &own));

    char *const command[] = {(char *)general.relay_path ?: own, "--daemonize", NULL};
    AUTO(error_free) struct error *error = spawn_and_gather(command, START_TIMEOUT_MS, &output);

    /* A start also fails when another command's start comes first. */
    if (error && is_port_closed())
        return error_prefix(TAKE(error), "Cannot start a relay");
    if (!error)
        say("Started a relay on this machine. It goes on running after the session.");
    return NULL;
}
