/* Any bytes, as a relay's replies to a sender, give whole frames and then an error. */
#include "fuzz.h"

#include "stream/relay/client.h"

#include <string.h>
#include <sys/socket.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0 ||
        write(ends[1], data, size) < 0)
        abort();
    close(ends[1]);

    struct relay_client client = {.link = link_open(ends[0]), .cancel = -1};
    AUTO(error_free) struct error *error = NULL;

    for (bool got; !(error = relay_client_receive(&client, &got));) {
        if (!got || strlen(frame_string(&client.reply, WELCOME_POLICY)) >= RELAY_MAX_TEXT)
            abort();
    }
    link_close(&client.link);
    return 0;
}
