#include "daemon/connection.h"

#include "daemon/protocol/frame.h"
#include "shared/ring/clock.h"

enum {
    READ_SIZE = 256 << 10,
    /* A subscriber that falls this far behind is cut off, which tells it that it missed some. */
    MAX_BACKLOG = 4 << 20,
};

struct connection *connection_new(int socket)
{
    struct connection *connection = NEW(struct connection);
    socklen_t size = sizeof connection->peer;

    connection->socket = socket;
    connection->waiting_since = monotonic_ms();
    connection->peer.uid = (uid_t)-1;
    connection->dead = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &connection->peer, &size) != 0;
    return connection;
}

void connection_free(struct connection *connection)
{
    close(connection->socket);
    string_vector_free(&connection->conditions);
    buffer_free(&connection->input);
    buffer_free(&connection->output);
    free(connection);
}

void connection_flush(struct connection *connection)
{
    struct buffer *output = &connection->output;

    while (connection->sent < output->size) {
        ssize_t size = send(connection->socket, output->data + connection->sent,
                            output->size - connection->sent, MSG_NOSIGNAL | MSG_DONTWAIT);

        if (size < 0) {
            connection->dead |= errno != EAGAIN || connection->closing;
            return;
        }
        connection->sent += size;
        connection->waiting_since = monotonic_ms();
    }
    buffer_free(output);
    *output = (struct buffer){0};
    connection->sent = 0;
    connection->dead |= connection->closing;
}

void connection_send(struct connection *connection, const struct reply *reply)
{
    if (connection->output.size > MAX_BACKLOG) {
        connection->dead = true;
        return;
    }
    frame_append(&connection->output, &reply_shape, reply);
    connection_flush(connection);
}

void connection_turn_away(struct connection *connection, struct error *error)
{
    connection->closing = true;
    connection_send(connection, &(struct reply){.error = error});
    error_free(error);
}

/* Never reads past `size`, so what follows a request stays in the socket and keeps it readable. */
static bool fill_to(struct connection *connection, size_t size)
{
    struct buffer *input = &connection->input;

    while (input->size < size) {
        size_t wanted = size - input->size < READ_SIZE ? size - input->size : READ_SIZE;
        ssize_t got = recv(connection->socket, buffer_reserve(input, wanted), wanted, MSG_DONTWAIT);

        if (got <= 0) {
            connection->dead |= got == 0 || errno != EAGAIN;
            return false;
        }
        if (!input->size)
            connection->waiting_since = monotonic_ms();
        input->size += got;
    }
    return true;
}

bool connection_read(struct connection *connection, struct request *request)
{
    struct buffer *input = &connection->input;
    size_t size;

    if (!fill_to(connection, FRAME_HEADER_SIZE))
        return false;

    struct error *error = frame_read_header(input->data, FRAME_MAX_REQUEST, &size);

    if (!error && !fill_to(connection, FRAME_HEADER_SIZE + size))
        return false;
    if (!error)
        error = frame_read_body(input->data + FRAME_HEADER_SIZE, size, &request_shape, request);
    buffer_free(input);
    *input = (struct buffer){0};
    if (!error)
        return true;
    shape_clear(&request_shape, request);
    connection_turn_away(connection, error);
    return false;
}
