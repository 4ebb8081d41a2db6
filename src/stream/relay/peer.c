#include "stream/relay/peer.h"

#include "shared/ring/clock.h"

#include <sys/socket.h>

enum {
    GREETING_MS = 10000,
    STALL_MS = 60000,
    HOLD_MS = 1000,
    TURN_SIZE = 512 << 10,
    TLS_HANDSHAKE_BYTE = 0x16,
    WARNINGS_A_MINUTE = 60,
};

/* Data goes from here straight to its file, so a peer's memory does not depend on its packets. */
static char shared_input[TURN_SIZE];

struct peer *peer_new(int socket, char *address, struct receiver *receiver, struct viewer *viewer,
                      SSL_CTX *tls)
{
    struct peer *peer = NEW(struct peer);

    *peer = (struct peer){
        .link = link_open(socket),
        .address = address,
        .receiver = receiver,
        .viewer = viewer,
        .tls = tls,
        .deadline_ms = monotonic_ms() + GREETING_MS,
    };
    return peer;
}

void peer_free(struct peer *peer)
{
    if (peer->receiver)
        receiver_free(peer->receiver);
    if (peer->viewer)
        viewer_free(peer->viewer);
    /* Closing with input unread would reset the link, and could take a refusal with it. */
    recv(peer->link.socket, shared_input, sizeof shared_input, 0);
    link_close(&peer->link);
    buffer_free(&peer->output);
    free(peer->address);
    free(peer);
}

bool peer_has_greeted(const struct peer *peer)
{
    return peer->receiver ? receiver_phase(peer->receiver) != RECEIVER_GREETING
                          : viewer_has_greeted(peer->viewer);
}

/* Peers must not be able to fill a disk through the log. */
static bool may_warn(void)
{
    static uint64_t minute;
    static unsigned count;

    if (minute != monotonic_ms() / 60000) {
        minute = monotonic_ms() / 60000;
        count = 0;
    }
    return count++ < WARNINGS_A_MINUTE;
}

void peer_drop(struct peer *peer, struct error *reason)
{
    peer->done = true;
    if (reason->number != ECONNRESET && reason->number != EPIPE && may_warn())
        error_warn(error_prefix(reason, "Dropped %s", peer->address));
    else
        error_free(reason);
}

static struct error *flush(struct peer *peer)
{
    for (size_t done = 1; done && peer->output_sent < peer->output.size; peer->output_sent += done)
        TRY(link_write(&peer->link, peer->output.data + peer->output_sent,
                       peer->output.size - peer->output_sent, &done));
    if (peer->output_sent == peer->output.size) {
        buffer_free(&peer->output);
        peer->output_sent = 0;
    }
    return NULL;
}

static struct error *refuse(struct peer *peer, struct error *error)
{
    put_refusal(&peer->output, error);
    return error;
}

/* Looks at the first byte only to tell a sender with the wrong setting what is wrong. */
static struct error *hear_first_byte(struct peer *peer)
{
    unsigned char first;
    ssize_t got = recv(peer->link.socket, &first, 1, MSG_PEEK);

    if (got < 0 && errno == EAGAIN)
        return NULL;
    if (got <= 0)
        return error_system(ECONNRESET, "The link failed");
    peer->heard = true;
    if (peer->tls && first != TLS_HANDSHAKE_BYTE)
        return refuse(peer, error_remedy(error_new("The relay requires TLS"),
                                         "Add ?tls=FOLDER to the sender's URL."));
    if (!peer->tls && first == TLS_HANDSHAKE_BYTE)
        return refuse(peer, error_remedy(error_new("The sender uses TLS and the relay does not"),
                                         "Start the relay with --tls=FOLDER."));
    if (peer->tls)
        link_start_tls(&peer->link, peer->tls, NULL);
    return NULL;
}

static struct error *serve_sender(struct peer *peer)
{
    struct error *read_error = NULL;
    size_t size = 0;

    if (!peer->heard)
        TRY(hear_first_byte(peer));
    for (size_t done = peer->heard; done && !read_error && TURN_SIZE - size >= LINK_READ_ROOM;
         size += done)
        read_error = link_read(&peer->link, shared_input + size, TURN_SIZE - size, &done);

    struct error *error = receiver_feed(peer->receiver, shared_input, size, &peer->output);

    if (error) {
        error_free(read_error);
        return error;
    }
    TRY(read_error);

    enum receiver_phase phase = receiver_phase(peer->receiver);
    uint64_t position = receiver_position(peer->receiver), now = monotonic_ms();

    peer->done = phase == RECEIVER_OVER;
    if (!size || peer->done || phase == RECEIVER_GREETING)
        return NULL;
    if (position != peer->acknowledged || now - peer->acknowledged_at_ms >= RELAY_ACK_PERIOD_MS) {
        receiver_put_ack(peer->receiver, &peer->output);
        peer->acknowledged = position;
        peer->acknowledged_at_ms = now;
    }
    return NULL;
}

static struct error *serve_viewer(struct peer *peer)
{
    /* It has hung up or asked again, or it has been held for long enough. */
    if (viewer_is_held(peer->viewer))
        viewer_answer(peer->viewer, true, &peer->output);
    for (size_t done = 1; done && !peer->output.size && !viewer_is_held(peer->viewer);) {
        TRY(link_read(&peer->link, shared_input, viewer_bytes_wanted(peer->viewer), &done));
        TRY(viewer_feed(peer->viewer, shared_input, done, &peer->output));
    }
    return NULL;
}

static struct error *serve(struct peer *peer)
{
    /* Nothing is read from a peer that is not reading, so its replies cannot pile up. */
    TRY(flush(peer));
    if (peer->output.size)
        return NULL;

    struct error *error = peer->receiver ? serve_sender(peer) : serve_viewer(peer);

    if (!error)
        return flush(peer);
    error_free(flush(peer));
    return error;
}

void peer_take_turn(struct peer *peer)
{
    struct error *error = serve(peer);

    if (error) {
        peer_drop(peer, error);
    } else if (peer_has_greeted(peer)) {
        /* A viewer may rest anywhere: its output may be paused in a pager. */
        bool owes_more = peer->receiver && (peer->output.size || receiver_phase(peer->receiver) ==
                                                                     RECEIVER_INSIDE_FRAME);

        if (peer_is_held(peer))
            peer->deadline_ms = monotonic_ms() + HOLD_MS;
        else
            peer->deadline_ms = owes_more ? monotonic_ms() + STALL_MS : 0;
    }
}

bool peer_is_held(const struct peer *peer)
{
    return peer->viewer && viewer_is_held(peer->viewer);
}

bool peer_has_news(struct peer *peer)
{
    if (!peer_is_held(peer))
        return false;
    viewer_answer(peer->viewer, monotonic_ms() >= peer->deadline_ms, &peer->output);
    return peer->output.size;
}
