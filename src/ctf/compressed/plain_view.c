#include "ctf/compressed/plain_view.h"

#include <fcntl.h>
#include <sys/param.h>

/* Far above any file, and low enough that a reader's positions in bits cannot wrap. */
#define MOST_VIEW_SIZE (UINT64_C(1) << 56)

enum {
    SEARCH_WINDOW = 64 << 10,
    /* How far a file that starts with zeros is searched for a piece. */
    MOST_LEADING_DAMAGE = 2 << 20,
};

static struct error *read_failure(void)
{
    return error_system(errno, "Reading failed");
}

static struct error *read_header(int file, uint64_t offset, uint64_t end,
                                 struct piece_header *piece, enum piece_status *status)
{
    uint8_t bytes[PIECE_MOST_BEFORE_BODY];
    const ssize_t got = pread(file, bytes, MIN(sizeof bytes, end - offset), offset);

    if (got < 0)
        return read_failure();
    *status = piece_take_header(bytes, got, piece);
    if (*status == PIECE_SOUND && piece_body_offset(piece) + piece->stored_size > end - offset)
        *status = PIECE_CUT_OFF;
    if (*status != PIECE_TOO_NEW)
        return NULL;
    return error_remedy(error_new("It is compressed in format %u, and this release knows format %d",
                                  piece->version, PIECE_VERSION),
                        "Use a later release of Sillage, or have that one decompress the trace.");
}

/* Gives the offset of the next piece that starts a packet, or `end`. */
static uint64_t search_packet(int file, uint64_t offset, uint64_t end)
{
    const size_t room = SEARCH_WINDOW + PIECE_MOST_BEFORE_BODY;
    AUTO_FREE uint8_t *window = reallocate(NULL, room, 1);

    /* The window grows, so that many small gaps cost no more than their size. */
    for (size_t step = PIECE_MOST_BEFORE_BODY; offset < end;
         offset += step, step = MIN(2 * step, SEARCH_WINDOW)) {
        const ssize_t got =
            pread(file, window, MIN(step + PIECE_MOST_BEFORE_BODY, end - offset), offset);
        struct piece_header piece;

        if (got <= 0)
            break;
        for (const uint8_t *at = window;
             (at = memmem(at, window + got - at, PIECE_MAGIC, PIECE_MAGIC_SIZE)); at++) {
            if (piece_take_header(at, window + got - at, &piece) == PIECE_SOUND &&
                piece.flags & PIECE_STARTS_PACKET)
                return offset + (at - window);
        }
    }
    return end;
}

bool file_is_compressed(int file)
{
    uint32_t start;

    if (pread(file, &start, sizeof start, 0) != sizeof start)
        return false;
    return start ? piece_has_magic(&start, sizeof start)
                 : search_packet(file, 0, MOST_LEADING_DAMAGE) < MOST_LEADING_DAMAGE;
}

/* Where a walk over the pieces is. */
struct piece_walk {
    uint64_t offset, end;
    uint64_t rest; /* of the packet that it is in */
};

static bool follows_on(const struct piece_walk *walk, const struct piece_header *piece)
{
    return piece->flags & PIECE_STARTS_PACKET ? !walk->rest
                                              : piece->plain_size + piece->rest == walk->rest;
}

static void add_piece(struct plain_view *view, struct piece_walk *walk,
                      const struct piece_header *piece)
{
    *VECTOR_ADD(&view->pieces) = (struct viewed_piece){view->readable_size,
                                                       walk->offset,
                                                       piece->flags & PIECE_STARTS_PACKET,
                                                       !piece->rest,
                                                       piece->flags & PIECE_HAS_HEAD,
                                                       false};
    view->readable_size += piece_head_size(piece) + piece->plain_size;
    walk->offset += piece_body_offset(piece) + piece->stored_size;
    walk->rest = piece->rest;
}

/* It is a byte longer than its packet, so that a reader who skips that packet meets it too. */
static void add_gap(struct plain_view *view, struct piece_walk *walk, uint64_t stored_end)
{
    *VECTOR_ADD(&view->pieces) =
        (struct viewed_piece){view->readable_size, walk->offset, .is_gap = true};
    view->readable_size += walk->rest + 1;
    view->has_gaps = true;
    *walk = (struct piece_walk){stored_end, walk->end, 0};
}

struct error *plain_view_update(struct plain_view *view, int file, uint64_t stored_size)
{
    struct piece_walk walk = {view->settled_stored_size, stored_size, 0};

    view->pieces.count = view->settled_count;
    view->size = view->readable_size = view->settled_size;
    if (view->expanded.stored_offset >= walk.offset)
        view->expanded.stored_offset = UINT64_MAX;
    while (walk.offset < walk.end) {
        enum piece_status status = PIECE_DAMAGED;
        struct piece_header piece;

        TRY(read_header(file, walk.offset, walk.end, &piece, &status));
        if (status == PIECE_CUT_OFF)
            break;
        if (view->readable_size > MOST_VIEW_SIZE)
            return error_new("Its pieces claim more than 64 PiB");
        if (status != PIECE_SOUND || !follows_on(&walk, &piece)) {
            add_gap(view, &walk, search_packet(file, walk.offset + !walk.rest, walk.end));
            continue;
        }
        add_piece(view, &walk, &piece);
        if (!walk.rest) {
            view->settled_count = view->pieces.count;
            view->settled_size = view->readable_size;
            view->settled_stored_size = walk.offset;
        }
    }
    view->size = view->readable_size + (walk.offset < walk.end || walk.rest);
    return NULL;
}

bool plain_view_one_packet(struct plain_view *view, int file, uint64_t offset, uint64_t end)
{
    struct piece_walk walk = {offset, end, 0};

    do {
        enum piece_status status = PIECE_DAMAGED;
        struct piece_header piece;
        AUTO(error_free) struct error *error = read_header(file, walk.offset, end, &piece, &status);

        if (error || status != PIECE_SOUND || !follows_on(&walk, &piece))
            return false;
        add_piece(view, &walk, &piece);
    } while (walk.rest);
    view->size = view->readable_size;
    view->settled_stored_size = walk.offset;
    return true;
}

void plain_view_free(struct plain_view *view, struct piece_expander *expander)
{
    expander_drop(expander, &view->expanded);
    VECTOR_FREE(&view->pieces);
    *view = (struct plain_view){0};
}

/* The index of the piece that has a readable offset. */
static size_t piece_at(const struct plain_view *view, uint64_t offset)
{
    size_t low = 0, high = view->pieces.count;

    while (high - low > 1) {
        const size_t middle = (low + high) / 2;

        *(view->pieces.items[middle].plain_offset <= offset ? &low : &high) = middle;
    }
    return low;
}

/* Copies from either a piece's head or its body. Copies nothing if that is damaged. */
static struct error *read_part(struct plain_view *view, struct piece_expander *expander, int file,
                               uint64_t offset, void *bytes, size_t *size)
{
    struct viewed_piece *viewed = &view->pieces.items[piece_at(view, offset)];
    struct expanded_piece *expanded = &view->expanded;
    const size_t head_size = viewed->has_head ? sizeof(struct ctf_packet) : 0;
    const uint64_t at = offset - viewed->plain_offset;
    const uint64_t body_size = plain_view_end_of(view, viewed) - viewed->plain_offset - head_size;
    const bool is_loaded = expanded->bytes && expanded->stored_offset == viewed->stored_offset;
    struct piece_header piece = {0};

    if (!viewed->is_gap && (at < head_size || !is_loaded)) {
        enum piece_status status = PIECE_DAMAGED;

        /* The file may have changed since the view was made. */
        TRY(read_header(file, viewed->stored_offset, UINT64_MAX, &piece, &status));
        viewed->is_gap = status != PIECE_SOUND || piece.plain_size != body_size;
    }
    if (!viewed->is_gap && at >= head_size && !is_loaded &&
        !expander_load(expander, file, viewed->stored_offset, &piece, expanded)) {
        if (errno)
            return read_failure();
        viewed->is_gap = true;
    }
    view->has_gaps |= viewed->is_gap;
    if (viewed->is_gap) {
        *size = 0;
    } else if (at < head_size) {
        *size = MIN(*size, head_size - at);
        memcpy(bytes, (const char *)&piece.head + at, *size);
    } else {
        *size = MIN(*size, head_size + body_size - at);
        memcpy(bytes, expanded->bytes + at - head_size, *size);
    }
    return NULL;
}

struct error *plain_view_read(struct plain_view *view, struct piece_expander *expander, int file,
                              uint64_t offset, void *bytes, size_t *size)
{
    const size_t wanted = *size;

    for (*size = 0; *size < wanted && offset + *size < view->readable_size;) {
        size_t part = wanted - *size;

        TRY(read_part(view, expander, file, offset + *size, (char *)bytes + *size, &part));
        if (!part)
            break;
        *size += part;
    }
    if (offset + *size >= view->readable_size)
        expander_drop(expander, &view->expanded);
    return NULL;
}

size_t plain_view_head_at(const struct plain_view *view, uint64_t offset)
{
    if (offset >= view->readable_size)
        return 0;

    const struct viewed_piece *piece = &view->pieces.items[piece_at(view, offset)];
    return piece->plain_offset == offset && piece->has_head ? sizeof(struct ctf_packet) : 0;
}

uint64_t plain_view_gap_end(const struct plain_view *view, uint64_t offset)
{
    size_t index = piece_at(view, offset);

    if (offset >= view->readable_size || !view->pieces.items[index].is_gap)
        return 0;
    while (index + 1 < view->pieces.count && !view->pieces.items[index + 1].starts_packet)
        index++;
    return plain_view_end_of(view, &view->pieces.items[index]);
}

uint64_t plain_file_size(const char *path, uint64_t stored_size)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct plain_view view = {0};

    if (!file_is_compressed(file))
        return stored_size;

    AUTO(error_free) struct error *error = plain_view_update(&view, file, stored_size);
    VECTOR_FREE(&view.pieces);
    return error || view.has_gaps ? UINT64_MAX : view.readable_size;
}

ssize_t plain_file_start(int file, void *bytes, size_t size)
{
    struct piece_expander expander = {0};
    struct plain_view view = {0};

    if (!file_is_compressed(file))
        return pread(file, bytes, size, 0);

    const off_t end = lseek(file, 0, SEEK_END);
    AUTO(error_free)
    struct error *error = plain_view_update(&view, file, MIN(MAX(end, 0), 2 * PIECE_MOST_PLAIN))
                              ?: plain_view_read(&view, &expander, file, 0, bytes, &size);
    plain_view_free(&view, &expander);
    expander_free(&expander);
    return error ? -1 : (ssize_t)size;
}
