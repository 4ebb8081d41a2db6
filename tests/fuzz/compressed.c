/*
 * The input is taken three ways: as a compressed file, whose headers' checks are mended first; as
 * a piece's columns; and as records, which must come back from compression as they were.
 */
#include "fuzz.h"

#include "ctf/compressed/columns.h"
#include "ctf/compressed/compressor.h"
#include "ctf/compressed/plain_view.h"

#include <sys/mman.h>

enum {
    MOST_READ = 4 << 20,
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Gives all that can be read, and whether that is the whole file. */
static bool read_plain(const void *stored, size_t size, struct buffer *plain)
{
    AUTO_CLOSE int file = memfd_create("stream", MFD_CLOEXEC);
    struct piece_expander expander = {0};
    struct plain_view view = {0};

    require(write(file, stored, size) == (ssize_t)size);

    AUTO(error_free)
    struct error *error =
        plain_view_update(&view, file, size / 2) ?: plain_view_update(&view, file, size);
    for (uint64_t offset = 0; !error && offset < view.readable_size && plain->size < MOST_READ;) {
        size_t got = 1 + size % 5000 * 8;

        error = plain_view_read(&view, &expander, file, offset, buffer_reserve(plain, got), &got);
        plain->size += got;

        const uint64_t next = got ? offset + got : plain_view_gap_end(&view, offset);
        require(error || next > offset);
        offset = next;
    }

    const bool is_whole = !error && !view.has_gaps && plain->size == view.size;
    plain_view_free(&view, &expander);
    require(!expander.expanded_bytes);
    expander_free(&expander);
    return is_whole;
}

static void take_as_file(const uint8_t *data, size_t size)
{
    AUTO_FREE uint8_t *mended = copy_bytes(data, size);
    AUTO_BUFFER struct buffer plain = {0};

    for (size_t at = 0; at < size; at++) {
        struct piece_header piece;

        if (piece_has_magic(mended + at, size - at) &&
            piece_take_header(mended + at, size - at, &piece) == PIECE_DAMAGED)
            piece_put_header(&piece, mended + at);
    }
    read_plain(mended, size, &plain);
}

static void take_as_columns(const uint8_t *data, size_t size)
{
    const size_t plain_size = data[0] | data[1] << 8;
    AUTO_FREE uint8_t *plain = allocate(plain_size + JOIN_SLACK, 1);

    columns_join(data + 2, size - 2, size % 2, plain, plain_size);
}

static bool describe(const void *context, uint32_t id, record_layout *layout)
{
    (void)context;
    layout_add_bytes(layout, id % 29);
    if (id % 5 == 3) {
        layout_add_string(layout);
    } else if (id % 5 == 4) {
        layout_add_bytes(layout, 1 << id % 4);
        layout_add_sequence(layout, 1 << id % 4, 1 << id % 3);
    }
    return id % 251 != 250;
}

static void take_as_records(const uint8_t *data, size_t size)
{
    const struct ctf_packet head = {.magic = CTF_PACKET_MAGIC, .packet_size = size};
    AUTO_BUFFER struct buffer pieces = {0};
    AUTO_BUFFER struct buffer plain = {0};

    compress_records(data, size, (struct layout_source){describe, NULL}, &pieces);
    compressed_set_head(&pieces, &head);
    require(pieces.size <= sizeof head + size + most_compressed_growth(size));
    require(read_plain(pieces.data, pieces.size, &plain) && plain.size == sizeof head + size);
    require(!memcmp(plain.data, &head, sizeof head) &&
            !memcmp(plain.data + sizeof head, data, size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || size > MOST_READ / 2)
        return 0;
    take_as_file(data, size);
    take_as_columns(data, size);
    take_as_records(data, size);
    return 0;
}
