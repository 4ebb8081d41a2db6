#include "ctf/compressed/file_conversion.h"

#include "ctf/compressed/columns.h"
#include "ctf/compressed/compressor.h"
#include "ctf/compressed/plain_view.h"

#include <sys/param.h>

static bool add_array(const struct decode_step *step, const struct decode_step *before,
                      record_layout *layout)
{
    if (!step->source)
        layout_add_bytes(layout, step->length * (step->bits / 8));
    else if (before && before->slot == step->source && before->bits &&
             (before->code == STEP_WHOLE_BYTES || before->code == STEP_INTEGER))
        layout_add_sequence(layout, before->bits / 8, step->bits / 8);
    else
        return false;
    return step->length <= PIECE_MOST_PLAIN;
}

/* It knows the fields that Sillage and LTTng write: whole bytes, with no padding. */
static bool describe_from_plan(const void *stream, uint32_t id, record_layout *layout)
{
    const struct event_plan *event = *stream_plan_place(stream, id);
    const struct decode_step *before = NULL;

    if (!event)
        return false;
    for (const struct decode_step *step = event->steps; step->code != STEP_END; before = step++) {
        if (step->alignment_mask > 7 || step->bits % 8)
            return false;
        if (step->code == STEP_WHOLE_BYTES || step->code == STEP_INTEGER) {
            layout_add_bytes(layout, step->bits / 8);
        } else if (step->code == STEP_STRING) {
            layout_add_string(layout);
        } else if (step->code == STEP_CHARACTERS || step->code == STEP_PACKED) {
            if (!add_array(step, before, layout))
                return false;
        } else if (step->code != STEP_FLOAT && step->code != STEP_ALIGN) {
            return false;
        }
    }
    return true;
}

static struct layout_source layouts_of(const struct decode_plan *plan, uint32_t stream_id)
{
    const struct stream_plan *stream = plan_find_stream(plan, stream_id);
    const bool has_tags = stream && stream->events && stream->header_steps->bits == 16;

    return (struct layout_source){has_tags ? describe_from_plan : NULL, stream};
}

static struct error *read_exactly(int file, uint64_t offset, void *bytes, size_t size)
{
    const ssize_t got = pread(file, bytes, size, offset);

    if (got < 0)
        return error_system(errno, "Reading failed");
    return (size_t)got == size ? NULL : error_new("It has just been cut short");
}

static struct error *write_all(FILE *out, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, out) == size ? NULL : error_system(errno, "Writing failed");
}

struct file_compression {
    struct compressor *compressor;
    struct piece_expander expander;
    struct buffer stored;
    uint8_t plain[PIECE_MOST_PLAIN], again[PIECE_MOST_PLAIN + JOIN_SLACK];
};

static void free_compression(struct file_compression *work)
{
    compressor_give_back(work->compressor);
    expander_free(&work->expander);
    buffer_free(&work->stored);
    free(work);
}
DEFINE_CLEANUP(struct file_compression *, free_compression)

static bool comes_back(struct file_compression *work, size_t size)
{
    const uint8_t *stored = (const uint8_t *)work->stored.data;
    struct piece_header piece;

    return piece_take_header(stored, work->stored.size, &piece) == PIECE_SOUND &&
           piece.plain_size == size &&
           (!size || expand_body(&work->expander, &piece, stored + piece_body_offset(&piece),
                                 work->again)) &&
           memcmp(work->plain, work->again, size) == 0;
}

static struct error *compress_range(struct file_compression *work, int file, uint64_t offset,
                                    uint64_t end, FILE *out)
{
    while (!compressor_has_ended(work->compressor)) {
        TRY(read_exactly(file, offset, work->plain, MIN(end - offset, PIECE_MOST_PLAIN)));
        work->stored.size = 0;

        const size_t taken = compressor_add_piece(work->compressor, work->plain, &work->stored);
        if (!comes_back(work, taken))
            return error_new("The bytes at offset %ju do not come back as they were",
                             (uintmax_t)offset);
        TRY(write_all(out, work->stored.data, work->stored.size));
        offset += taken;
    }
    return NULL;
}

/* Another tracer's packets, and one that is cut off, are stored as any bytes would be. */
static bool is_whole_packet(const struct ctf_packet *head, uint64_t room)
{
    return head->magic == CTF_PACKET_MAGIC && head->packet_size % 8 == 0 &&
           head->packet_size / 8 <= room && head->content_size <= head->packet_size &&
           head->content_size >= 8 * sizeof *head;
}

struct error *compress_file(int file, uint64_t size, const struct decode_plan *plan, FILE *out)
{
    AUTO(free_compression) struct file_compression *work = NEW(struct file_compression);

    work->compressor = compressor_borrow();
    for (uint64_t offset = 0, end; offset < size; offset = end) {
        struct ctf_packet head = {0};

        TRY(read_exactly(file, offset, &head, MIN(sizeof head, size - offset)));

        const bool has_head = is_whole_packet(&head, size - offset);
        end = has_head ? offset + head.packet_size / 8 : size;
        offset += has_head ? sizeof head : 0;
        compressor_begin(work->compressor, has_head ? &head : NULL, end - offset,
                         layouts_of(plan, head.stream_id));
        TRY(compress_range(work, file, offset, end, out));
    }
    return NULL;
}

struct file_expansion {
    struct plain_view view;
    struct piece_expander expander;
    uint8_t plain[PIECE_MOST_PLAIN];
};

static void free_expansion(struct file_expansion *work)
{
    plain_view_free(&work->view, &work->expander);
    expander_free(&work->expander);
    free(work);
}
DEFINE_CLEANUP(struct file_expansion *, free_expansion)

/* Writes all of the range, or else takes back what it wrote. */
static struct error *expand_range(struct file_expansion *work, int file, uint64_t offset,
                                  uint64_t end, FILE *out, bool *is_whole)
{
    const off_t start = ftello(out);

    for (size_t size; offset < end; offset += size) {
        size = MIN(end - offset, sizeof work->plain);
        TRY(plain_view_read(&work->view, &work->expander, file, offset, work->plain, &size));
        if (!size) {
            *is_whole = false;
            return fseeko(out, start, SEEK_SET) || ftruncate(fileno(out), start)
                       ? error_system(errno, "Writing failed")
                       : NULL;
        }
        TRY(write_all(out, work->plain, size));
    }
    return NULL;
}

struct error *decompress_file(int file, uint64_t size, FILE *out, bool *is_whole)
{
    AUTO(free_expansion) struct file_expansion *work = NEW(struct file_expansion);
    const struct plain_view *view = &work->view;
    uint64_t start = 0;

    TRY(plain_view_update(&work->view, file, size));
    *is_whole = !view->has_gaps && view->size == view->readable_size;
    VECTOR_FOR_EACH(piece, &view->pieces) {
        if (piece->starts_packet)
            start = piece->plain_offset;
        if (piece->ends_packet)
            TRY(expand_range(work, file, start, plain_view_end_of(view, piece), out, is_whole));
    }
    return NULL;
}
