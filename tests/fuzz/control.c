/*
 * Sends bytes through a socket to the daemon's reading and checking of requests. It stops short of
 * the engine, which would make whatever folders and connections the input names.
 */
#include "fuzz.h"

#include "daemon/admission.h"
#include "daemon/connection.h"
#include "daemon/protocol/frame.h"

#include <endian.h>

enum {
    SOCKET_ROOM = 65536
};

static void feed(const void *bytes, size_t size)
{
    struct request request = {0};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || write(ends[0], bytes, size) < 0)
        abort();

    struct connection *connection = connection_new(ends[1]);

    while (connection_read(connection, &request)) {
        if (request.output)
            error_free(snapshot_output_check(request.output));
        if (request.config)
            error_free(admit_config(NULL, request.config, false)
                           ?: admit_config(request.config, request.config, false));
        shape_clear(&request_shape, &request);
    }
    connection_free(connection);
    close(ends[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer framed = {0};
    uint32_t wire_size = htobe32(size);

    if (!size || size > SOCKET_ROOM)
        return 0;
    feed(data, size);
    buffer_printf(&framed, "SIL%c", PROTOCOL_VERSION);
    buffer_append(&framed, &wire_size, sizeof wire_size);
    buffer_append(&framed, data, size);
    feed(framed.data, framed.size);
    return 0;
}
