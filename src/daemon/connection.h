/* One client's socket. Nothing here ever waits for the client. */
#pragma once

#include "base/buffer.h"
#include "daemon/protocol/messages.h"

#include <sys/socket.h>

struct connection {
    int socket;
    struct ucred peer;
    struct buffer input, output;
    size_t sent;           /* of the output */
    int64_t waiting_since; /* the start of the message that is on its way, or the end of the last */
    struct client_call *call; /* that it waits for; its next request is not read meanwhile */
    uint32_t watched;         /* the events that the loop watches it for */
    bool awaits_exit;
    bool subscribed, hears_all;
    string_vector conditions; /* condition_key() of each that it hears of */
    uint64_t missed;          /* firings, since it was last told */
    bool closing;             /* once the output is sent */
    bool dead;
};

struct connection *connection_new(int socket);
void connection_free(struct connection *connection);

/*
 * Reads what has arrived, and returns true if that completes a request, which then needs
 * shape_clear(). A malformed one is answered here.
 */
bool connection_read(struct connection *connection, struct request *request);
void connection_send(struct connection *connection, const struct reply *reply);
/* Sends the error, which it frees, and hangs up. */
void connection_turn_away(struct connection *connection, struct error *error);
void connection_flush(struct connection *connection);
