#include "stream/relay/protocol.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_DEPTH = 32
};

void frame_put(struct buffer *out, enum frame_kind kind, uint64_t value, uint64_t data_size, ...)
{
    struct frame_header header = {.kind = kind, .value = value, .data_size = data_size};
    size_t start = out->size;
    va_list strings;

    buffer_append(out, &header, sizeof header);
    va_start(strings, data_size);
    for (const char *string; (string = va_arg(strings, const char *));)
        buffer_append(out, string, strlen(string) + 1);
    va_end(strings);
    header.text_size = out->size - start - sizeof header;
    memcpy(out->data + start, &header, sizeof header);
}

static void fill_to(struct frame *frame, size_t goal, const char **bytes, size_t *size)
{
    size_t taken = frame->filled < goal ? MIN(goal - frame->filled, *size) : 0;

    memcpy((char *)frame + frame->filled, *bytes, taken);
    frame->filled += taken;
    *bytes += taken;
    *size -= taken;
}

struct error *frame_fill(struct frame *frame, const char **bytes, size_t *size)
{
    fill_to(frame, sizeof frame->header, bytes, size);
    if (frame->filled < sizeof frame->header)
        return NULL;

    uint32_t text_size = frame->header.text_size;

    if (text_size > RELAY_MAX_TEXT)
        return error_new("The peer does not speak Sillage's relay protocol");
    fill_to(frame, sizeof frame->header + text_size, bytes, size);
    if (frame_is_whole(frame) && text_size && frame->text[text_size - 1])
        return error_new("A frame's text does not end with a NUL");
    return NULL;
}

bool frame_is_whole(const struct frame *frame)
{
    return frame->filled == sizeof frame->header + frame->header.text_size;
}

const char *frame_string(const struct frame *frame, unsigned index)
{
    size_t at = 0;

    for (; index && at < frame->header.text_size; index--)
        at += strlen(frame->text + at) + 1;
    return at < frame->header.text_size ? frame->text + at : "";
}

bool relay_path_is_safe(const char *path)
{
    if (strlen(path) >= RELAY_MAX_PATH)
        return false;
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            return false;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        size_t length = strcspn(path, "/");

        /* This refuses the empty name, "." and "..". */
        if (length > NAME_MAX || (length <= 2 && strspn(path, ".") == length))
            return false;
        if (!path[length])
            return true;
        path += length + 1;
    }
    return false;
}

bool relay_name_is_safe(const char *name)
{
    return !strchr(name, '/') && relay_path_is_safe(name);
}
