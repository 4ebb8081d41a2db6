#include "stream/relay/client.h"

#include "shared/ring/clock.h"

#include <poll.h>
#include <sys/param.h>

struct error *relay_client_wait(struct relay_client *client, int other, uint64_t deadline_ms)
{
    struct pollfd watched[] = {
        {.fd = client->cancel, .events = POLLIN},
        {.fd = client->link.socket, .events = POLLIN | (client->link.needs_write ? POLLOUT : 0)},
        {.fd = other, .events = POLLIN},
    };
    uint64_t now = monotonic_ms();

    if (deadline_ms && now >= deadline_ms)
        return error_new("No answer came for %d seconds", RELAY_SILENCE_MS / 1000);
    poll(watched, COUNT_OF(watched), deadline_ms ? (int)(deadline_ms - now) : -1);
    return watched[0].revents ? error_system(ECANCELED, "The link was closed") : NULL;
}

static struct error *dial(struct relay_client *client, const struct addrinfo *address)
{
    uint64_t deadline = monotonic_ms() + RELAY_SILENCE_MS;
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (descriptor < 0)
        return error_system(errno, "Cannot make a socket");
    client->link = link_open(descriptor);
    client->link.needs_write = true;
    /* Asking again gives the outcome of the attempt that is under way. */
    while (connect(descriptor, address->ai_addr, address->ai_addrlen) != 0 && errno != EISCONN) {
        if (errno != EINPROGRESS && errno != EALREADY)
            return error_system(errno, "Cannot connect");
        TRY(relay_client_wait(client, -1, deadline));
    }
    return NULL;
}

static struct error *dial_any(struct relay_client *client, const struct url *url)
{
    AUTO(freeaddrinfo) struct addrinfo *addresses = NULL;
    struct error *first_error = NULL;

    TRY(url_resolve(url, &addresses));
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        struct error *error = dial(client, address);

        if (!error) {
            error_free(first_error);
            return NULL;
        }
        link_close(&client->link);
        if (first_error)
            error_free(error);
        else
            first_error = error;
    }
    return first_error;
}

static struct error *refusal(const struct frame *frame)
{
    struct error *error = error_new("%s", frame_string(frame, 0));

    if (*frame_string(frame, 1))
        error = error_remedy(error, "%s", frame_string(frame, 1));
    return error_code(error, frame->header.value ? LINK_REJECTED : 0);
}

struct error *relay_client_receive(struct relay_client *client, bool *got)
{
    *got = false;
    if (frame_is_whole(&client->reply))
        client->reply.filled = 0;
    while (!frame_is_whole(&client->reply)) {
        if (client->taken == client->received_size) {
            client->taken = 0;
            TRY(link_read(&client->link, client->received, sizeof client->received,
                          &client->received_size));
            if (!client->received_size)
                return NULL;
        }

        const char *bytes = client->received + client->taken;
        size_t left = client->received_size - client->taken;

        TRY(error_code(frame_fill(&client->reply, &bytes, &left), LINK_REJECTED));
        client->taken = bytes - client->received;
    }
    *got = true;
    return client->reply.header.kind == FRAME_REFUSAL ? refusal(&client->reply) : NULL;
}

/* A relay that hangs up says why first, which tells more than the write that then failed. */
static struct error *explain(struct relay_client *client, struct error *write_error)
{
    struct error *error = NULL;

    if (!write_error || write_error->code == LINK_REJECTED)
        return write_error;
    for (bool got = true; got && !error;)
        error = relay_client_receive(client, &got);
    if (error && !error->number) {
        error_free(write_error);
        return error;
    }
    error_free(error);
    return write_error;
}

struct error *relay_client_ask(struct relay_client *client, const struct buffer *frame)
{
    uint64_t deadline = monotonic_ms() + RELAY_SILENCE_MS;

    for (size_t sent = 0, done; sent < frame->size; sent += done) {
        TRY(explain(client,
                    link_write(&client->link, frame->data + sent, frame->size - sent, &done)));
        if (!done)
            TRY(relay_client_wait(client, -1, deadline));
    }
    for (;;) {
        bool got;

        TRY(relay_client_receive(client, &got));
        if (got)
            return NULL;
        TRY(relay_client_wait(client, -1, deadline));
    }
}

struct error *relay_client_open(struct relay_client *client, const struct url *url, SSL_CTX *tls,
                                const struct buffer *hello)
{
    TRY(dial_any(client, url));
    if (tls)
        link_start_tls(&client->link, tls, url->host);

    struct error *error = relay_client_ask(client, hello);

    if (!error && client->reply.header.kind != FRAME_WELCOME)
        error = error_code(error_new("The peer does not speak Sillage's relay protocol"),
                           LINK_REJECTED);
    if (error && !error->remedy)
        return error_remedy(error, "Check that `sillage relay` is what listens there. LTTng's own "
                                   "relay speaks another protocol.");
    return error;
}

struct error *relay_client_send_spool(struct relay_client *client, struct spool *spool,
                                      uint64_t *sent, uint64_t head)
{
    AUTO_CLOSE int file = -1;
    off_t offset;
    size_t size, done = 1;

    TRY(spool_locate(spool, *sent, &file, &offset, &size));
    for (size = MIN(size, head - *sent); size && done; size -= done) {
        TRY(explain(client, link_write_file(&client->link, file, offset, size, &done)));
        offset += done;
        *sent += done;
    }
    return NULL;
}
