/*
 * Any bytes, as a relay's replies to `view`, give files that can be read to their ends. The linker
 * sends the client's calls here, so nothing is connected.
 */
#include "fuzz.h"

#include "stream/live/source.h"

#include <sys/param.h>
#include <sys/socket.h>

static const uint8_t *replies;
static size_t replies_left;

int fake_connect(void) __asm__("__wrap_connect");
ssize_t fake_sendmsg(void) __asm__("__wrap_sendmsg");
ssize_t fake_recv(int socket, void *bytes, size_t size) __asm__("__wrap_recv");

int fake_connect(void)
{
    return 0;
}

ssize_t fake_sendmsg(void)
{
    return 0;
}

ssize_t fake_recv(int socket, void *bytes, size_t size)
{
    (void)socket;
    size = MIN(size, replies_left);
    memcpy(bytes, replies, size);
    replies += size;
    replies_left -= size;
    return (ssize_t)size;
}

static void read_files(struct byte_source *source)
{
    VECTOR_FOR_EACH(file, &source->files) {
        size_t size = (*file)->size;
        AUTO_FREE char *bytes = allocate(size + 1, 1);

        if (source->kind->read(source, *file, 0, bytes, &size) || size != (*file)->size)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct byte_source *source;

    replies = data;
    replies_left = size;

    AUTO(error_free) struct error *error = live_source_open("net://127.0.0.1", &source);
    if (error)
        return 0;
    for (size_t before = SIZE_MAX; !error && !source->has_ended && replies_left < before;) {
        before = replies_left;
        error = source->kind->update(source, false);
        if (!error)
            read_files(source);
    }
    source->kind->close(source);
    return 0;
}
