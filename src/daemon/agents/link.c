#include "daemon/agents/link.h"

#include "base/hash.h"
#include "base/map.h"
#include "shared/ring/clock.h"

#include <endian.h>
#include <sys/socket.h>

enum agent_command {
    AGENT_LIST = 1,
    AGENT_ENABLE,
    AGENT_DISABLE,
    AGENT_REGISTRATION_DONE,
    AGENT_ENABLE_CONTEXT,
    AGENT_DISABLE_CONTEXT,
};

enum {
    AGENT_MAJOR_VERSION = 2,
    GREETING_SIZE = 16,
    COMMAND_HEADER_SIZE = 16,
    LOGGER_NAME_SIZE = 256,
    LIST_HEADER_SIZE = 12,
    MOST_LIST_BYTES = 4 << 20,
    MOST_QUEUED_BYTES = 32 << 20,
    AGENT_PATIENCE_MS = 3000,
};

struct agent_link *agent_link_new(int socket, uid_t owner)
{
    struct agent_link *link = NEW(struct agent_link);

    *link = (struct agent_link){.socket = socket, .owner = owner};
    return link;
}

void agent_link_free(struct agent_link *link)
{
    close(link->socket);
    string_vector_free(&link->enabled);
    string_vector_free(&link->contexts);
    string_vector_free(&link->loggers);
    buffer_free(&link->input);
    buffer_free(&link->commands);
    free(link);
}

static void put_word(struct buffer *out, uint32_t word)
{
    buffer_append(out, &(uint32_t){htobe32(word)}, sizeof word);
}

static uint32_t word_at(const char *bytes, size_t index)
{
    uint32_t word;

    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return be32toh(word);
}

/* One at a time, so that each fits in the socket: Python's agent can't take one in pieces. */
static void send_commands(struct agent_link *link)
{
    while (!link->awaited && !link->is_dead && link->sent < link->commands.size) {
        const char *command = link->commands.data + link->sent;
        const ssize_t size = COMMAND_HEADER_SIZE + word_at(command, 1);

        link->is_dead = send(link->socket, command, size, MSG_NOSIGNAL) != size;
        link->sent += size;
        link->awaited = word_at(command, 2) == AGENT_REGISTRATION_DONE ? 0 : word_at(command, 2);
    }
    if (link->sent == link->commands.size)
        link->sent = link->commands.size = 0;
}

static void queue(struct agent_link *link, enum agent_command command, const struct buffer *payload)
{
    if (!link->awaited)
        link->due = monotonic_ms() + AGENT_PATIENCE_MS;
    put_word(&link->commands, 0);
    put_word(&link->commands, payload->size);
    put_word(&link->commands, command);
    put_word(&link->commands, 0);
    if (payload->size)
        buffer_append(&link->commands, payload->data, payload->size);
    link->is_dead |= link->commands.size > MOST_QUEUED_BYTES;
    send_commands(link);
}

/* The level and the filter are left open, as the rules on the tracepoint have them. */
static void queue_logger(struct agent_link *link, const char *name, bool enables)
{
    AUTO_BUFFER struct buffer payload = {0};
    char padded[LOGGER_NAME_SIZE] = "";

    strncpy(padded, name, sizeof padded - 1);
    if (enables) {
        put_word(&payload, 0);
        put_word(&payload, LEVEL_ANY);
    }
    buffer_append(&payload, padded, sizeof padded);
    if (enables)
        put_word(&payload, 0);
    queue(link, enables ? AGENT_ENABLE : AGENT_DISABLE, &payload);
}

/* `name` is PROVIDER:NAME. */
static void queue_context(struct agent_link *link, const char *name, bool enables)
{
    AUTO_BUFFER struct buffer payload = {0};
    AUTO_FREE char *copy = copy_string(name);

    for (char *rest = copy, *part; (part = strsep(&rest, ":"));) {
        put_word(&payload, strlen(part) + 1);
        buffer_append(&payload, part, strlen(part) + 1);
    }
    queue(link, enables ? AGENT_ENABLE_CONTEXT : AGENT_DISABLE_CONTEXT, &payload);
}

static uint64_t key_of(const char *name)
{
    return hash_bytes(name, strlen(name));
}

/* Additions come first, so that no record that both an old and a new name match is missed. */
static void reconcile(struct agent_link *link, string_vector *told, const string_vector *wanted,
                      void (*queue_one)(struct agent_link *, const char *, bool))
{
    enum {
        WAS_TOLD = 1,
        IS_WANTED
    };
    struct map states = {0};
    string_vector now = {0};

    VECTOR_FOR_EACH(name, told)
        map_set(&states, key_of(*name), WAS_TOLD);
    VECTOR_FOR_EACH(name, wanted) {
        const uint64_t state = map_get(&states, key_of(*name));

        if (!state)
            queue_one(link, *name, true);
        if (state != IS_WANTED)
            *VECTOR_ADD(&now) = copy_string(*name);
        map_set(&states, key_of(*name), IS_WANTED);
    }
    VECTOR_FOR_EACH(name, told)
        if (map_get(&states, key_of(*name)) == WAS_TOLD)
            queue_one(link, *name, false);
    map_free(&states);
    string_vector_free(told);
    *told = now;
}

void agent_link_tell(struct agent_link *link, const string_vector *loggers,
                     const string_vector *contexts)
{
    if (link->domain->kind != RULE_PYTHON)
        reconcile(link, &link->contexts, contexts, queue_context);
    reconcile(link, &link->enabled, loggers, queue_logger);
}

void agent_link_welcome(struct agent_link *link)
{
    queue(link, AGENT_REGISTRATION_DONE, &(struct buffer){0});
}

void agent_link_ask_for_loggers(struct agent_link *link)
{
    queue(link, AGENT_LIST, &(struct buffer){0});
}

/* Of the message that is arriving, as far as that is known. */
static size_t expected_size(const struct agent_link *link)
{
    if (!link->domain)
        return GREETING_SIZE;
    if (link->awaited != AGENT_LIST)
        return link->awaited ? sizeof(uint32_t) : 0;
    return LIST_HEADER_SIZE +
           (link->input.size < LIST_HEADER_SIZE ? 0 : (size_t)word_at(link->input.data, 1));
}

static void take_loggers(struct agent_link *link)
{
    const char *end = link->input.data + link->input.size;

    string_vector_free(&link->loggers);
    for (const char *name = link->input.data + LIST_HEADER_SIZE; name < end;) {
        const size_t length = strnlen(name, end - name);

        *VECTOR_ADD(&link->loggers) = copy_bytes(name, length);
        name += length + 1;
    }
}

bool agent_link_read(struct agent_link *link)
{
    /* With no reply due, the socket is readable only if it has ended or the agent is at fault. */
    link->is_dead |= !expected_size(link);
    while (!link->is_dead && link->input.size < expected_size(link)) {
        char chunk[4096];
        const size_t missing = expected_size(link) - link->input.size;
        const ssize_t size =
            recv(link->socket, chunk, missing < sizeof chunk ? missing : sizeof chunk, 0);

        if (size < 0 && errno == EAGAIN)
            return false;
        link->is_dead = size <= 0 || missing > MOST_LIST_BYTES;
        if (size > 0)
            buffer_append(&link->input, chunk, size);
    }
    if (link->is_dead)
        return false;

    const bool is_greeting = !link->domain;
    if (is_greeting) {
        link->domain = logging_domain_numbered((int)word_at(link->input.data, 0));
        link->pid = (pid_t)word_at(link->input.data, 1);
        link->is_dead = !link->domain || word_at(link->input.data, 2) != AGENT_MAJOR_VERSION;
    } else if (link->awaited == AGENT_LIST) {
        take_loggers(link);
    }
    link->input.size = link->awaited = 0;
    send_commands(link);
    return is_greeting && !link->is_dead;
}
