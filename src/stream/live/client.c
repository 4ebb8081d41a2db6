#include "stream/live/client.h"

#include "base/url.h"

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    TIMEOUT_SECONDS = 30,
    MAX_REQUEST = 1 << 20,
    MAX_METADATA = 256 << 20,
    MAX_SESSIONS = 65536,
    MOST_SESSIONS_SHOWN = 20,
};

static struct error *broken(const struct live_client *client, int number)
{
    return error_system(number == EAGAIN || number == EINPROGRESS ? ETIMEDOUT : number,
                        "Cannot follow %s", client->url);
}

static struct error *nonsense(const struct live_client *client)
{
    return error_remedy(
        error_new("The answer from %s is not in the lttng-live protocol", client->url),
        "Give the relay's live port, which is %d by default.", LIVE_PORT);
}

static struct error *receive(struct live_client *client, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(client->socket, (char *)bytes + done, size - done, 0);

        if (got > 0)
            done += got;
        else if (!got || errno != EINTR)
            return broken(client, got ? errno : ECONNRESET);
    }
    return NULL;
}

static struct error *receive_more(struct live_client *client, struct buffer *bytes, size_t size)
{
    TRY(receive(client, buffer_reserve(bytes, size), size));
    bytes->size += size;
    return NULL;
}

static struct error *ask(struct live_client *client, enum live_command command,
                         const void *arguments, size_t size, void *reply, size_t reply_size)
{
    struct live_request request = {htobe64(size), htobe32(command), 0};
    struct iovec parts[] = {{&request, sizeof request}, {(void *)arguments, size}};

    if (sendmsg(client->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) <
        0)
        return broken(client, errno);
    return receive(client, reply, reply_size);
}

static struct error *ask_about(struct live_client *client, enum live_command command, uint64_t id,
                               void *reply, size_t reply_size)
{
    return ask(client, command, &(uint64_t){htobe64(id)}, sizeof id, reply, reply_size);
}

static struct error *dial(struct live_client *client, const struct url *url)
{
    AUTO(freeaddrinfo) struct addrinfo *addresses = NULL;
    struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    int first_number = 0;

    TRY(url_resolve(url, &addresses));
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        close_cleanup(&client->socket);
        client->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        setsockopt(client->socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        setsockopt(client->socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
        if (connect(client->socket, address->ai_addr, address->ai_addrlen) == 0)
            return NULL;
        first_number = first_number ?: errno;
    }
    return error_remedy(broken(client, first_number),
                        "Check that `sillage relay` runs there. Unless it is given --live-port, it "
                        "serves only viewers on its own machine.");
}

static struct error *greet(struct live_client *client)
{
    struct live_connect hello = {UINT64_MAX, htobe32(LIVE_MAJOR), htobe32(LIVE_MINOR),
                                 htobe32(LIVE_COMMAND_CONNECTION)};
    uint32_t status;

    TRY(ask(client, LIVE_CONNECT, &hello, sizeof hello, &hello, sizeof hello));
    if (be32toh(hello.major) != LIVE_MAJOR)
        return nonsense(client);
    client->lists_formats = be32toh(hello.minor) >= LIVE_MINOR_WITH_FORMATS;
    TRY(ask(client, LIVE_CREATE_SESSION, NULL, 0, &status, sizeof status));
    return be32toh(status) == LIVE_OK ? NULL : nonsense(client);
}

static struct error *receive_names(struct live_client *client, struct live_fixed_names *names)
{
    struct live_session_format format;

    if (!client->lists_formats) {
        TRY(receive(client, names, sizeof *names));
        names->host[sizeof names->host - 1] = names->name[sizeof names->name - 1] = '\0';
        return NULL;
    }
    TRY(receive(client, &format, sizeof format));

    const size_t host_size = be32toh(format.host_size), name_size = be32toh(format.name_size);
    if (host_size > PATH_MAX || name_size > PATH_MAX)
        return nonsense(client);

    AUTO_FREE char *texts = allocate(host_size + name_size + 1, 1);
    TRY(receive(client, texts, host_size + name_size));
    snprintf(names->host, sizeof names->host, "%.*s", (int)host_size, texts);
    snprintf(names->name, sizeof names->name, "%s", texts + host_size);
    return NULL;
}

static struct error *find_session(struct live_client *client, const char *path)
{
    AUTO_BUFFER struct buffer known = {0};
    AUTO_FREE char *newest_match = NULL;
    bool ambiguous = false;
    uint32_t count;

    TRY(ask(client, LIVE_LIST_SESSIONS, NULL, 0, &count, sizeof count));
    if (be32toh(count) > MAX_SESSIONS)
        return nonsense(client);
    for (uint32_t i = 0; i < be32toh(count); i++) {
        struct live_session session;
        struct live_fixed_names names;

        TRY(receive(client, &session, sizeof session));
        TRY(receive_names(client, &names));
        if (!session.timer_us)
            continue;

        AUTO_FREE char *full = format_string("host/%s/%s", names.host, names.name);

        if (i < MOST_SESSIONS_SHOWN)
            buffer_printf(&known, "\n  /%s", full);
        if (*path && strcmp(path, full) != 0 && strcmp(path, names.name) != 0)
            continue;
        ambiguous |= newest_match && strcmp(newest_match, full) != 0;
        free(newest_match);
        newest_match = TAKE(full);
        if (be64toh(session.id) >= client->session_id) {
            client->session_id = be64toh(session.id);
            client->timer_us = be32toh(session.timer_us);
        }
    }
    if (newest_match && !ambiguous)
        return NULL;

    struct error *error =
        error_new("%s names %s live session", client->url, ambiguous ? "more than one" : "no");

    return known.size
               ? error_remedy(error, "End the URL with one of these:%s", known.data)
               : error_remedy(error,
                              "The relay has none. `sillage create --live` makes one, and "
                              "the traces of other sessions are in the relay's output folder.");
}

static void convert_list(struct live_stream_list *list)
{
    *list = (struct live_stream_list){be32toh(list->status), be32toh(list->count)};
}

struct error *live_client_open(struct live_client *client, const char *url,
                               struct live_stream_list *streams)
{
    AUTO_URL struct url parts = {0};

    *client = (struct live_client){.socket = -1, .url = copy_string(url)};
    TRY(url_parse(url, LIVE_PORT, &parts));
    if (parts.spool_size || parts.tls_folder)
        return error_remedy(error_new("A viewer's URL takes no settings: %s", url),
                            "Leave out the ? and what follows it.");
    TRY(dial(client, &parts));
    TRY(greet(client));
    TRY(find_session(client, parts.path));

    struct live_attach attach = {htobe64(client->session_id), 0, htobe32(LIVE_SEEK_LAST)};

    TRY(ask(client, LIVE_ATTACH_SESSION, &attach, sizeof attach, streams, sizeof *streams));
    convert_list(streams);
    if (streams->status == LIVE_ATTACH_ALREADY)
        return error_new("%s has a viewer already, and its relay allows only one", url);
    return streams->status == LIVE_OK ? NULL : error_new("The session at %s has ended", url);
}

void live_client_close(struct live_client *client)
{
    close_cleanup(&client->socket);
    free(client->url);
}

struct error *live_client_ask_streams(struct live_client *client, struct live_stream_list *streams)
{
    TRY(ask_about(client, LIVE_GET_NEW_STREAMS, client->session_id, streams, sizeof *streams));
    convert_list(streams);
    return NULL;
}

struct error *live_client_next_stream(struct live_client *client, struct live_stream *stream)
{
    TRY(receive(client, stream, sizeof *stream));
    stream->id = be64toh(stream->id);
    stream->trace_id = be64toh(stream->trace_id);
    stream->folder[sizeof stream->folder - 1] = stream->name[sizeof stream->name - 1] = '\0';
    return NULL;
}

struct error *live_client_next_index(struct live_client *client, uint64_t stream_id,
                                     struct live_index *index)
{
    TRY(ask_about(client, LIVE_GET_NEXT_INDEX, stream_id, index, sizeof *index));
    *index = (struct live_index){
        be64toh(index->offset),          be64toh(index->packet_size),
        be64toh(index->content_size),    be64toh(index->timestamp_begin),
        be64toh(index->timestamp_end),   be64toh(index->events_discarded),
        be64toh(index->stream_class_id), be32toh(index->status),
        be32toh(index->flags),
    };
    return NULL;
}

struct error *live_client_get_packet(struct live_client *client, uint64_t stream_id,
                                     uint64_t offset, uint64_t size, struct buffer *bytes,
                                     uint32_t *flags)
{
    struct live_packet_request request = {htobe64(stream_id), htobe64(offset),
                                          htobe32(MIN(size, MAX_REQUEST))};
    struct live_packet_reply reply;

    TRY(ask(client, LIVE_GET_PACKET, &request, sizeof request, &reply, sizeof reply));
    *flags = be32toh(reply.flags);
    if (be32toh(reply.status) != LIVE_OK)
        return *flags ? NULL : error_new("The relay of %s no longer has a packet", client->url);
    if (!reply.size || be32toh(reply.size) > be32toh(request.size))
        return nonsense(client);
    return receive_more(client, bytes, be32toh(reply.size));
}

struct error *live_client_get_metadata(struct live_client *client, uint64_t stream_id,
                                       struct buffer *bytes)
{
    for (;;) {
        struct live_metadata_reply reply;

        TRY(ask_about(client, LIVE_GET_METADATA, stream_id, &reply, sizeof reply));
        if (be32toh(reply.status) != LIVE_OK)
            return NULL;
        if (!reply.size || be64toh(reply.size) > MAX_METADATA - bytes->size)
            return nonsense(client);
        TRY(receive_more(client, bytes, be64toh(reply.size)));
    }
}
