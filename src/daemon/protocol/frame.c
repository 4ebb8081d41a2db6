#include "daemon/protocol/frame.h"

#include "base/units.h"
#include "config/refusal.h"

#include <endian.h>

static const char magic[] = {'S', 'I', 'L', PROTOCOL_VERSION};

/* json-c spends about 800 bytes on an object, so the size alone would not bound the memory. */
enum {
    LEAST_BYTES_FOR_AN_OBJECT = 16,
    FEW_OBJECTS = 64,
};

void frame_append(struct buffer *out, const struct shape *shape, const void *message)
{
    AUTO_JSON struct json_object *json = shape_to_json(shape, message);
    size_t size;
    const char *text = json_object_to_json_string_length(
        json, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &size);
    uint32_t wire_size = htobe32(size);

    buffer_append(out, magic, sizeof magic);
    buffer_append(out, &wire_size, sizeof wire_size);
    buffer_append(out, text, size);
}

struct error *frame_read_header(const char *header, size_t limit, size_t *size)
{
    uint32_t wire_size;

    if (memcmp(header, magic, 3) != 0)
        return REFUSE(REFUSED_PROTOCOL, "That is not Sillage's control protocol");
    if (header[3] != PROTOCOL_VERSION)
        return error_remedy(REFUSE(REFUSED_PROTOCOL,
                                   "The daemon and its client speak protocol versions %d and %d",
                                   (uint8_t)header[3], PROTOCOL_VERSION),
                            "End the daemon with SIGTERM. The next command starts a matching one.");
    memcpy(&wire_size, header + sizeof magic, sizeof wire_size);
    *size = be32toh(wire_size);
    if (*size > limit)
        return REFUSE(REFUSED_LIMIT, "A message cannot exceed %s", show_size(limit).text);
    return NULL;
}

static bool too_dense(const char *body, size_t size)
{
    size_t containers = 0;
    bool quoted = false;

    for (size_t i = 0; i < size; i++) {
        if (quoted && body[i] == '\\')
            i++;
        else if (body[i] == '"')
            quoted = !quoted;
        else if (!quoted)
            containers += body[i] == '{';
    }
    return containers > FEW_OBJECTS + size / LEAST_BYTES_FOR_AN_OBJECT;
}

DEFINE_CLEANUP(struct json_tokener *, json_tokener_free)

struct error *frame_read_body(const char *body, size_t size, const struct shape *shape,
                              void *message)
{
    if (too_dense(body, size))
        return REFUSE(REFUSED_PROTOCOL, "The message is mostly empty objects");

    AUTO(json_tokener_free) struct json_tokener *tokener = json_tokener_new();
    AUTO_JSON struct json_object *json = json_tokener_parse_ex(tokener, body, (int)size);

    if (!json || json_tokener_get_parse_end(tokener) != size)
        return REFUSE(REFUSED_PROTOCOL, "The message is not one whole JSON object");
    return error_code(error_prefix(shape_from_json(shape, json, message), "Malformed message"),
                      REFUSED_PROTOCOL);
}
