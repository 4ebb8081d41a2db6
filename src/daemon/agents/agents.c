#include "daemon/agents/agents.h"

#include "daemon/agents/link.h"
#include "daemon/agents/port.h"
#include "session/discovery/procfs.h"
#include "shared/context/application.h"
#include "shared/ring/clock.h"

#include <ctype.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct agents {
    const struct engine *engine;
    struct agent_port port;
    struct error *failure; /* for which there is no port */
    bool traces_everybody;
    size_t most;
    int poller;
    VECTOR(struct agent_link *) links;
};

struct error *agents_open(const struct engine *engine, const struct home *home, unsigned port,
                          size_t most, struct agents **opened)
{
    struct agents *agents = *opened = NEW(struct agents);

    *agents = (struct agents){engine, .traces_everybody = home_is_system(home), .most = most,
                              .poller = epoll_create1(EPOLL_CLOEXEC)};
    agents->failure = agent_port_open(&agents->port, home, port);
    /* On edges, so that a lack of descriptors does not make the loop spin. */
    if (!agents->failure && epoll_ctl(agents->poller, EPOLL_CTL_ADD, agents->port.socket,
                                      &(struct epoll_event){EPOLLIN | EPOLLET, {NULL}}) != 0)
        return error_system(errno, "Cannot watch the agents' port");
    return port ? agents_check(agents) : NULL;
}

void agents_close(struct agents *agents)
{
    VECTOR_FOR_EACH(link, &agents->links)
        agent_link_free(*link);
    VECTOR_FREE(&agents->links);
    agent_port_close(&agents->port);
    close_cleanup(&agents->poller);
    error_free(agents->failure);
    free(agents);
}

struct error *agents_check(const struct agents *agents)
{
    return agents->failure ? error_copy(agents->failure) : NULL;
}

int agents_descriptor(const struct agents *agents)
{
    return agents->poller;
}

/* No other user may take all the places. */
static bool admits(const struct agents *agents, uid_t user)
{
    size_t count = 0;

    VECTOR_FOR_EACH(link, &agents->links)
        count += (*link)->owner == user;
    return agents->links.count < agents->most &&
           (user == geteuid() || (agents->traces_everybody && count < agents->most / 4));
}

static void accept_agents(struct agents *agents)
{
    for (;;) {
        const int socket = accept4(agents->port.socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        uid_t owner;

        if (socket < 0 && errno == ECONNABORTED)
            continue;
        if (socket < 0)
            return;
        if (!agent_socket_owner(socket, &owner) || !admits(agents, owner)) {
            close(socket);
            continue;
        }

        struct agent_link *link = *VECTOR_ADD(&agents->links) = agent_link_new(socket, owner);
        link->is_dead = epoll_ctl(agents->poller, EPOLL_CTL_ADD, socket,
                                  &(struct epoll_event){EPOLLIN, {link}}) != 0;
    }
}

/* Adds each PROVIDER:NAME that a filter or a context's name has after "$app.". */
static void find_contexts(const char *text, string_vector *contexts)
{
    while (text && (text = strstr(text, APP_CONTEXT_PREFIX))) {
        const char *name = text += strlen(APP_CONTEXT_PREFIX);
        const char *colon = name + strspn(name, WORD_CHARACTERS ".");

        if (*colon == ':')
            *VECTOR_ADD(contexts) =
                copy_bytes(name, colon + 1 + strspn(colon + 1, WORD_CHARACTERS) - name);
    }
}

/* Stopped sessions count too, so that `start` takes effect at once, as it does for tracepoints. */
static void gather(const struct engine *engine, const struct logging_domain *domain,
                   string_vector *loggers, string_vector *contexts)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        VECTOR_FOR_EACH(channel, &session_config(*session)->channels) {
            if (!channel->enabled || logging_domain_of_channel(channel) != domain)
                continue;
            VECTOR_FOR_EACH(context, &channel->contexts)
                find_contexts(*context, contexts);
            VECTOR_FOR_EACH(rule, &channel->rules) {
                if (!rule->enabled)
                    continue;
                *VECTOR_ADD(loggers) = copy_string(rule->name);
                find_contexts(rule->filter, contexts);
            }
        }
    }
}

static void tell(const struct agents *agents, struct agent_link *link)
{
    AUTO_STRINGS string_vector loggers = {0}, contexts = {0};

    gather(agents->engine, link->domain, &loggers, &contexts);
    agent_link_tell(link, &loggers, &contexts);
}

static void drop_dead_links(struct agents *agents)
{
    for (size_t index = agents->links.count; index--;) {
        struct agent_link *link = agents->links.items[index];

        if (!link->is_dead)
            continue;
        epoll_ctl(agents->poller, EPOLL_CTL_DEL, link->socket, NULL);
        agent_link_free(link);
        VECTOR_REMOVE(&agents->links, index);
    }
}

void agents_dispatch(struct agents *agents)
{
    struct epoll_event events[64];
    const int count = epoll_wait(agents->poller, events, COUNT_OF(events), 0);

    for (int index = 0; index < count; index++) {
        struct agent_link *link = events[index].data.ptr;

        if (!link) {
            accept_agents(agents);
        } else if (agent_link_read(link)) {
            tell(agents, link);
            agent_link_welcome(link);
        }
    }
    drop_dead_links(agents);
}

void agents_follow_rules(struct agents *agents)
{
    VECTOR_FOR_EACH(link, &agents->links)
        if ((*link)->domain)
            tell(agents, *link);
    drop_dead_links(agents);
}

void agents_ask_for_loggers(struct agents *agents)
{
    VECTOR_FOR_EACH(link, &agents->links)
        if ((*link)->domain)
            agent_link_ask_for_loggers(*link);
}

bool agents_are_busy(const struct agents *agents)
{
    VECTOR_FOR_EACH(link, &agents->links)
        if ((*link)->awaited && !(*link)->is_dead && monotonic_ms() < (*link)->due)
            return true;
    return false;
}

/* Any user may have chosen it, and it goes to a terminal. */
static char *printable_copy(const char *name)
{
    char *copy = copy_string(name);

    for (char *at = copy; *at; at++)
        *at = iscntrl((unsigned char)*at) ? '?' : *at;
    return copy;
}

void agents_list_loggers(const struct agents *agents, struct reply *reply)
{
    VECTOR_FOR_EACH(each, &agents->links) {
        const struct agent_link *link = *each;

        if (!link->domain || link->is_dead)
            continue;

        struct listed_program *program = VECTOR_ADD(&reply->programs);
        *program = (struct listed_program){link->pid, procfs_command(link->pid),
                                           .rule_kind = link->domain->kind};
        VECTOR_FOR_EACH(name, &link->loggers)
            VECTOR_ADD(&program->events)->name = printable_copy(*name);
    }
}
