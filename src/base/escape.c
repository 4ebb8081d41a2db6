#include "base/escape.h"

#include <stdbool.h>
#include <string.h>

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
