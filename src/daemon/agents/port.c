#include "daemon/agents/port.h"

#include "base/first_line.h"
#include "daemon/process.h"
#include "session/locate.h"
#include "session/store/store.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>

#define PORT_FILE "agent.port"

enum {
    FIRST_USUAL_PORT = 5345,
    LAST_USUAL_PORT = 5354,
};

static char *path_of_file(const struct home *home)
{
    const char *folder = getenv("LTTNG_UST_CTL_PATH");

    if (folder && *folder)
        return format_string("%s/" PORT_FILE, folder);
    return home_is_system(home) ? copy_string("/run/lttng/" PORT_FILE) : lttng_run_path(PORT_FILE);
}

static unsigned number_in_file(const char *path)
{
    char text[16];

    read_first_line(path, text, sizeof text);
    return (uint16_t)strtoul(text, NULL, 10);
}

static bool listen_on(struct agent_port *port, unsigned number)
{
    struct sockaddr_in address = {AF_INET, htons(number), {htonl(INADDR_LOOPBACK)}, {0}};
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (listener < 0)
        return false;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0) {
        const int failure = errno;

        close(listener);
        errno = failure;
        return false;
    }
    port->socket = listener;
    port->number = ntohs(address.sin_port);
    return true;
}

/* Python's agent reads the file only once, so a killed daemon's port comes first. */
static bool listen_on_any(struct agent_port *port)
{
    const unsigned previous = number_in_file(port->path);

    if (previous && listen_on(port, previous))
        return true;
    for (unsigned number = FIRST_USUAL_PORT; number <= LAST_USUAL_PORT; number++)
        if (listen_on(port, number))
            return true;
    return listen_on(port, 0);
}

/* Every user's agents read root's. */
static struct error *write_file(const struct agent_port *port, bool is_for_all)
{
    AUTO_FREE char *folder = copy_bytes(port->path, strrchr(port->path, '/') - port->path);
    const bool is_new = access(folder, F_OK) != 0;

    TRY(make_folders(folder, 0770));
    if (is_new && is_for_all)
        chmod(folder, 0755);

    AUTO_CLOSE int file =
        open(port->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0644);
    if (file < 0 || fchmod(file, 0644) != 0 || dprintf(file, "%u\n", port->number) < 0)
        return error_system(errno, "Cannot write %s", port->path);
    return NULL;
}

struct error *agent_port_open(struct agent_port *port, const struct home *home, unsigned wanted)
{
    *port = (struct agent_port){.socket = -1, .path = path_of_file(home)};
    if (!wanted && another_lttng_daemon_runs())
        return error_remedy(error_new("Another lttng-sessiond has the agents of %s", port->path),
                            "Stop it and restart this daemon, or set LTTNG_HOME.");
    if (wanted && !listen_on(port, wanted))
        return error_system(errno, "Cannot listen for agents on port %u", wanted);
    if (!wanted && !listen_on_any(port))
        return error_system(errno, "Cannot listen for agents");
    return write_file(port, home_is_system(home));
}

void agent_port_close(struct agent_port *port)
{
    if (port->socket >= 0 && number_in_file(port->path) == port->number)
        unlink(port->path);
    close_cleanup(&port->socket);
    free(port->path);
}

bool agent_socket_owner(int socket_to_agent, uid_t *owner)
{
    struct sockaddr_in ours = {0}, theirs = {0};

    if (getsockname(socket_to_agent, (struct sockaddr *)&ours, &(socklen_t){sizeof ours}) != 0 ||
        getpeername(socket_to_agent, (struct sockaddr *)&theirs, &(socklen_t){sizeof theirs}) != 0)
        return false;

    /* This also finds Java's sockets, which are of IPv6 with a mapped address. */
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        {sizeof question, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {AF_INET, IPPROTO_TCP, .idiag_states = ~0u,
         .id = {theirs.sin_port,
                ours.sin_port,
                {theirs.sin_addr.s_addr},
                {ours.sin_addr.s_addr},
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (kernel < 0 || send(kernel, &question, sizeof question, 0) < 0 ||
        recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer)
        return false;
    *owner = answer.body.idiag_uid;
    /* A socket that its process has closed passes for root's, and has no inode. */
    return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
           answer.body.idiag_state == TCP_ESTABLISHED && answer.body.idiag_inode;
}
