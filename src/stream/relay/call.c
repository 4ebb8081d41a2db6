#include "stream/relay/call.h"

#include "shared/ring/clock.h"

#include <poll.h>
#include <sys/param.h>

struct error *call_wait(struct relay_call *call, int other, uint64_t deadline_ms)
{
    struct pollfd watched[] = {
        {.fd = call->cancel, .events = POLLIN},
        {.fd = call->link.socket, .events = POLLIN | (call->link.needs_write ? POLLOUT : 0)},
        {.fd = other, .events = POLLIN},
    };
    uint64_t now = monotonic_ms();

    if (deadline_ms && now >= deadline_ms)
        return error_new("No answer came for %d seconds", RELAY_SILENCE_MS / 1000);
    poll(watched, COUNT_OF(watched), deadline_ms ? (int)(deadline_ms - now) : -1);
    return watched[0].revents ? error_system(ECANCELED, "The link was closed") : NULL;
}

static struct error *dial(struct relay_call *call, const struct addrinfo *address)
{
    uint64_t deadline = monotonic_ms() + RELAY_SILENCE_MS;
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (descriptor < 0)
        return error_system(errno, "Cannot make a socket");
    call->link = link_open(descriptor);
    call->link.needs_write = true;
    /* Asking again gives the outcome of the attempt that is under way. */
    while (connect(descriptor, address->ai_addr, address->ai_addrlen) != 0 && errno != EISCONN) {
        if (errno != EINPROGRESS && errno != EALREADY)
            return error_system(errno, "Cannot connect");
        TRY(call_wait(call, -1, deadline));
    }
    return NULL;
}

static struct error *dial_any(struct relay_call *call, const struct url *url)
{
    AUTO(freeaddrinfo) struct addrinfo *addresses = NULL;
    struct error *first_error = NULL;

    TRY(url_resolve(url, &addresses));
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        struct error *error = dial(call, address);

        if (!error) {
            error_free(first_error);
            return NULL;
        }
        link_close(&call->link);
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

struct error *call_receive(struct relay_call *call, bool *got)
{
    *got = false;
    if (frame_is_whole(&call->reply))
        call->reply.filled = 0;
    while (!frame_is_whole(&call->reply)) {
        if (call->taken == call->received_size) {
            call->taken = 0;
            TRY(link_read(&call->link, call->received, sizeof call->received,
                          &call->received_size));
            if (!call->received_size)
                return NULL;
        }

        const char *bytes = call->received + call->taken;
        size_t left = call->received_size - call->taken;

        TRY(error_code(frame_fill(&call->reply, &bytes, &left), LINK_REJECTED));
        call->taken = bytes - call->received;
    }
    *got = true;
    return call->reply.header.kind == FRAME_REFUSAL ? refusal(&call->reply) : NULL;
}

/* A relay that hangs up says why first, which tells more than the write that then failed. */
static struct error *explain(struct relay_call *call, struct error *write_error)
{
    struct error *error = NULL;

    if (!write_error || write_error->code == LINK_REJECTED)
        return write_error;
    for (bool got = true; got && !error;)
        error = call_receive(call, &got);
    if (error && !error->number) {
        error_free(write_error);
        return error;
    }
    error_free(error);
    return write_error;
}

struct error *call_ask(struct relay_call *call, const struct buffer *frame)
{
    uint64_t deadline = monotonic_ms() + RELAY_SILENCE_MS;

    for (size_t sent = 0, done; sent < frame->size; sent += done) {
        TRY(explain(call, link_write(&call->link, frame->data + sent, frame->size - sent, &done)));
        if (!done)
            TRY(call_wait(call, -1, deadline));
    }
    for (;;) {
        bool got;

        TRY(call_receive(call, &got));
        if (got)
            return NULL;
        TRY(call_wait(call, -1, deadline));
    }
}

struct error *call_open(struct relay_call *call, const struct url *url, SSL_CTX *tls,
                        const struct buffer *hello)
{
    TRY(dial_any(call, url));
    if (tls)
        link_start_tls(&call->link, tls, url->host);

    struct error *error = call_ask(call, hello);

    if (!error && call->reply.header.kind != FRAME_WELCOME)
        error = error_code(error_new("The peer does not speak Sillage's relay protocol"),
                           LINK_REJECTED);
    if (error && !error->remedy)
        return error_remedy(error, "Check that `sillage relay` is what listens there. LTTng's own "
                                   "relay speaks another protocol.");
    return error;
}

struct error *call_send_spool(struct relay_call *call, struct spool *spool, uint64_t *sent,
                              uint64_t head)
{
    AUTO_CLOSE int file = -1;
    off_t offset;
    size_t size, done = 1;

    TRY(spool_locate(spool, *sent, &file, &offset, &size));
    for (size = MIN(size, head - *sent); size && done; size -= done) {
        TRY(explain(call, link_write_file(&call->link, file, offset, size, &done)));
        offset += done;
        *sent += done;
    }
    return NULL;
}
