#include "base/escape.h"

#include <stdbool.h>
#include <string.h>

size_t utf8_decode(const char *text, size_t room, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = *text;
    size_t size = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;

    *character = size > 1 ? first & 0xff >> size : first;
    for (size_t i = 1; i < size; i++) {
        if (i == room || (text[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (text[i] & 0x3f);
    }
    if (*character < least[size] || *character > 0x10ffff || *character >> 11 == 0xd800 >> 11)
        return 0;
    return size;
}

void escape_for_terminal(struct buffer *out, const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t copied = 0;

    for (size_t i = 0; i < size; i++) {
        bool starts_c1 = bytes[i] == 0xc2 && i + 1 < size && (bytes[i + 1] & 0xe0) == 0x80;

        if (bytes[i] >= 0x20 && bytes[i] != 0x7f && !starts_c1)
            continue;
        buffer_append(out, text + copied, i - copied);
        i += starts_c1;
        buffer_printf(out, "\\x%02x", bytes[i]);
        copied = i + 1;
    }
    buffer_append(out, text + copied, size - copied);
}

void escape_lines_for_terminal(struct buffer *out, const char *text)
{
    for (;;) {
        size_t length = strcspn(text, "\n");

        escape_for_terminal(out, text, length);
        if (!text[length])
            return;
        buffer_append_string(out, "\n");
        text += length + 1;
    }
}
