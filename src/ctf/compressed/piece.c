#include "ctf/compressed/piece.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#define MOST_REST (UINT64_C(1) << 48)

enum {
    KNOWN_FLAGS = PIECE_STARTS_PACKET | PIECE_HAS_HEAD | PIECE_BIG_ENDIAN | PIECE_IN_COLUMNS,
};

/* Little-endian on every machine. */
struct __attribute__((packed)) stored_piece {
    char magic[PIECE_MAGIC_SIZE];
    uint8_t version, flags;
    uint16_t spare;
    uint32_t stored_size, plain_size;
    uint64_t rest;
    uint32_t check;
    uint8_t head[PIECE_HEAD_SIZE];
};
_Static_assert(offsetof(struct stored_piece, head) == PIECE_HEADER_SIZE, "it is a stored format");

static uint32_t fnv_1a(uint32_t hash, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ ((const uint8_t *)bytes)[at]) * 16777619;
    return hash;
}

static uint32_t check_of(const struct stored_piece *stored)
{
    const uint32_t hash = fnv_1a(2166136261, stored, offsetof(struct stored_piece, check));

    return htole32(
        fnv_1a(hash, stored->head, stored->flags & PIECE_HAS_HEAD ? PIECE_HEAD_SIZE : 0));
}

void piece_put_header(const struct piece_header *piece, uint8_t *out)
{
    struct stored_piece stored = {.version = PIECE_VERSION,
                                  .flags = piece->flags,
                                  .stored_size = htole32(piece->stored_size),
                                  .plain_size = htole32(piece->plain_size),
                                  .rest = htole64(piece->rest)};

    memcpy(stored.magic, PIECE_MAGIC, sizeof stored.magic);
    memcpy(stored.head, (const char *)&piece->head + sizeof piece->head.magic, sizeof stored.head);
    stored.check = check_of(&stored);
    memcpy(out, &stored, piece_body_offset(piece));
}

static bool is_sound(const struct piece_header *piece)
{
    return piece->version && !(piece->flags & ~KNOWN_FLAGS) && piece->rest < MOST_REST &&
           piece->plain_size <= PIECE_MOST_PLAIN && piece->stored_size <= 2 * PIECE_MOST_PLAIN &&
           !piece->stored_size == !piece->plain_size &&
           (piece->flags & PIECE_HAS_HEAD ? piece->flags & PIECE_STARTS_PACKET : piece->plain_size);
}

enum piece_status piece_take_header(const uint8_t *bytes, size_t size, struct piece_header *piece)
{
    struct stored_piece stored = {0};

    if (memcmp(bytes, PIECE_MAGIC, MIN(size, PIECE_MAGIC_SIZE)) != 0)
        return PIECE_DAMAGED;
    memcpy(&stored, bytes, MIN(size, sizeof stored));
    *piece = (struct piece_header){
        stored.version,
        stored.flags,
        le32toh(stored.stored_size),
        le32toh(stored.plain_size),
        le64toh(stored.rest),
        {.magic = stored.flags & PIECE_BIG_ENDIAN ? htobe32(CTF_PACKET_MAGIC)
                                                  : htole32(CTF_PACKET_MAGIC)},
    };
    memcpy((char *)&piece->head + sizeof piece->head.magic, stored.head, sizeof stored.head);
    if (size < piece_body_offset(piece))
        return PIECE_CUT_OFF;
    if (stored.check != check_of(&stored))
        return PIECE_DAMAGED;
    if (piece->version > PIECE_VERSION)
        return PIECE_TOO_NEW;
    return is_sound(piece) ? PIECE_SOUND : PIECE_DAMAGED;
}

bool piece_has_magic(const void *bytes, size_t size)
{
    return size >= PIECE_MAGIC_SIZE && memcmp(bytes, PIECE_MAGIC, PIECE_MAGIC_SIZE) == 0;
}

bool stored_packet_head(const void *bytes, size_t size, struct ctf_packet *head)
{
    struct piece_header piece;

    *head = (struct ctf_packet){0};
    if (!piece_has_magic(bytes, size) && size >= sizeof *head)
        memcpy(head, bytes, sizeof *head);
    else if (piece_take_header(bytes, size, &piece) == PIECE_SOUND && piece_head_size(&piece))
        *head = piece.head;
    return head->magic == CTF_PACKET_MAGIC;
}
