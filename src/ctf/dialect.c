#include "ctf/dialect.h"

#include "base/starts_with.h"

#include <byteswap.h>

#define PACKET_MAGIC 0x75d11d57
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    /* CTF 2 adds three spare bytes to the header, and its own size. */
    MORE_HEADER_IN_CTF_2 = 7,
};

struct packet_header {
    uint32_t magic;
    uint8_t uuid[16];
    uint32_t checksum, content_bits, packet_bits;
    uint8_t compression, encryption, checksum_scheme, major, minor;
} __attribute__((packed));

static void drop_front(struct buffer *buffer, size_t size)
{
    if (size == buffer->size) {
        buffer_free(buffer);
        *buffer = (struct buffer){0};
    } else {
        buffer->size -= size;
        memmove(buffer->data, buffer->data + size, buffer->size + 1);
    }
}

static struct error *zero_filled(void)
{
    return error_remedy(error_new("it is partly zero-filled"),
                        "A crash or an unfinished copy does that. Copy the file again.");
}

static struct error *unpack_packets(struct metadata_parser *parser)
{
    struct packet_header header;
    size_t at = 0;

    while (parser->raw.size - at >= sizeof header) {
        memcpy(&header, parser->raw.data + at, sizeof header);

        const bool swap = header.magic != PACKET_MAGIC;
        const size_t head = sizeof header + (header.major == 2 ? MORE_HEADER_IN_CTF_2 : 0);
        const size_t content = (swap ? bswap_32(header.content_bits) : header.content_bits) / 8;
        const size_t size = (swap ? bswap_32(header.packet_bits) : header.packet_bits) / 8;
        const unsigned long long offset = parser->raw_offset + at;

        if (!header.magic)
            return zero_filled();
        if ((swap && header.magic != bswap_32(PACKET_MAGIC)) || content < head || content > size)
            return error_new("offset %llu: a packet's header is corrupt", offset);
        if (header.compression || header.encryption)
            return error_new("offset %llu: compressed or encrypted metadata is not supported",
                             offset);
        if (size > parser->raw.size - at)
            break;
        buffer_append(&parser->text, parser->raw.data + at + head, content - head);
        at += size;
    }
    parser->raw_offset += at;
    drop_front(&parser->raw, at);
    return NULL;
}

static bool has_packet_magic(const char *start)
{
    uint32_t magic;

    memcpy(&magic, start, sizeof magic);
    return magic == PACKET_MAGIC || magic == bswap_32(PACKET_MAGIC);
}

bool metadata_has_signature(const char *start)
{
    return starts_with(start, "/* CTF ") || has_packet_magic(start) ||
           (start[0] == CTF_2_RECORD_SEPARATOR && start[1] == '{');
}

struct error *metadata_parse(struct metadata_parser *parser, const void *bytes, size_t size)
{
    size_t taken = 0;

    if (!size)
        return NULL;
    buffer_append(&parser->raw, bytes, size);
    if (parser->form == METADATA_UNKNOWN && parser->raw.size >= sizeof(uint32_t)) {
        parser->form = has_packet_magic(parser->raw.data) ? METADATA_IN_PACKETS : METADATA_PLAIN;
        if (starts_with(parser->raw.data, BYTE_ORDER_MARK))
            drop_front(&parser->raw, strlen(BYTE_ORDER_MARK));
    }
    if (parser->form == METADATA_IN_PACKETS) {
        TRY(unpack_packets(parser));
    } else if (parser->form == METADATA_PLAIN) {
        buffer_append(&parser->text, parser->raw.data, parser->raw.size);
        drop_front(&parser->raw, parser->raw.size);
    }
    parser->is_cut_off = false;
    if (parser->text.size) {
        if (memmem(parser->text.data, parser->text.size, (const char[8]){0}, 8))
            return zero_filled();
        /* TSDL may start with any declaration or comment, but CTF 2 starts with a control byte. */
        if (!parser->dialect)
            parser->dialect =
                *parser->text.data == CTF_2_RECORD_SEPARATOR ? &json_dialect : &tsdl_dialect;
        TRY(parser->dialect->parse(parser, &taken));
        drop_front(&parser->text, taken);
    }
    parser->is_cut_off |= parser->raw.size > 0;
    return NULL;
}

void metadata_parser_free(struct metadata_parser *parser)
{
    if (parser->state)
        parser->dialect->free_state(parser->state);
    buffer_free(&parser->raw);
    buffer_free(&parser->text);
}

void metadata_pack(struct buffer *text, const uint8_t uuid[16])
{
    struct packet_header header = {.magic = PACKET_MAGIC, .major = 1, .minor = 8};
    AUTO_BUFFER struct buffer plain = *text;

    memcpy(header.uuid, uuid, sizeof header.uuid);
    header.content_bits = header.packet_bits = 8 * (sizeof header + plain.size);
    *text = (struct buffer){0};
    buffer_append(text, &header, sizeof header);
    buffer_append(text, plain.data, plain.size);
}

size_t metadata_text_start(const struct buffer *file)
{
    const bool has_packet = file->size >= sizeof(struct packet_header) &&
                            memcmp(file->data, &(uint32_t){PACKET_MAGIC}, sizeof(uint32_t)) == 0;

    return has_packet ? sizeof(struct packet_header) : 0;
}

void metadata_grow_first_packet(struct buffer *file, int bytes)
{
    struct packet_header *header = (struct packet_header *)file->data;

    header->content_bits += 8 * bytes;
    header->packet_bits += 8 * bytes;
}
