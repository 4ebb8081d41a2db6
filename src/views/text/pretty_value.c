#include "views/text/pretty_value.h"

#include "base/escape.h"
#include "views/text/append.h"

void pretty_append_name(const struct pretty_style *style, struct buffer *out, const char *colour,
                        const char *name)
{
    if (style->colour)
        append_string(out, colour);
    if (style->for_terminal)
        escape_for_terminal(out, name, strlen(name));
    else
        append_string(out, name);
    if (style->colour)
        append_string(out, NO_COLOUR);
}

void pretty_append_quoted(const struct pretty_style *style, struct buffer *out, const char *text,
                          size_t length)
{
    static const char escapes[256] = {
        [1 ... 6] = 'x', ['\a'] = 'a',  ['\b'] = 'b',      ['\t'] = 't',  ['\n'] = 'n',
        ['\v'] = 'v',    ['\f'] = 'f',  ['\r'] = 'r',      [27] = 'e',    [14 ... 26] = 'x',
        [127] = 'x',     ['\\'] = '\\', [28 ... 31] = 'x', ['\''] = '\'', ['"'] = '"',
        ['?'] = '?',     [0xc2] = 'c',
    };
    const unsigned char *bytes = (const unsigned char *)text;
    char *to = make_room(out, 4 * length + 2);

    *to++ = '"';
    for (size_t i = 0; i < length; i++) {
        char escape = escapes[bytes[i]];

        if (escape == 'c') {
            bool is_control = i + 1 < length && (bytes[i + 1] & 0xe0) == 0x80;

            escape = is_control && style->for_terminal ? 'x' : 0;
            i += escape != 0;
        }
        if (!escape) {
            *to++ = text[i];
            continue;
        }
        *to++ = '\\';
        *to++ = escape;
        if (escape == 'x') {
            *to++ = "0123456789abcdef"[bytes[i] >> 4];
            *to++ = "0123456789abcdef"[bytes[i] & 15];
        }
    }
    *to++ = '"';
    out->size = to - out->data;
}

static inline void append_integer(struct buffer *out, const struct field *field, uint64_t integer)
{
    if (field->base == 10) {
        append_decimal(out, integer, field->is_signed);
        return;
    }

    /* A negative number fills the digits that its field's bits reach into, and no more. */
    unsigned digit_bits = __builtin_ctz(field->base);
    if (field->is_signed) {
        unsigned bits = (field->bits + digit_bits - 1) / digit_bits * digit_bits;

        integer &= bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    }
    append_bytes(out, field->base == 16 ? "0x" : "0b", 2);
    out->size -= field->base == 8;
    append_radix(out, integer, digit_bits, field->base == 2 ? field->bits : 1);
}

static void append_enumeration(const struct pretty_style *style, struct buffer *out,
                               const struct field *field, uint64_t integer)
{
    const char *separator = "( ";

    for (const struct label *label = field->labels; label < field->labels + field->label_count;
         label++) {
        if (label_covers(field, label, integer)) {
            append_bytes(out, separator, 2);
            pretty_append_quoted(style, out, label->name, strlen(label->name));
            separator = ", ";
        }
    }
    if (*separator == '(')
        append_string(out, "( <unknown>");
    append_string(out, " : container = ");
    append_integer(out, field, integer);
    append_string(out, " )");
}

void pretty_append_member_name(const struct pretty_style *style, struct buffer *out, bool is_first,
                               const struct field *member)
{
    append_string(out, is_first ? " " : ", ");
    pretty_append_name(style, out, NAME_COLOUR, member->name);
    append_string(out, " = ");
}

void pretty_append_value(const struct pretty_style *style, struct buffer *out,
                         const struct field *field, const struct value *value)
{
    const struct field *member = field->members;
    struct value scratch;

    switch (field->kind) {
    case FIELD_INTEGER:
        if (field->labels)
            append_enumeration(style, out, field, value->integer);
        else
            append_integer(out, field, value->integer);
        break;
    case FIELD_REAL:
        append_rounded_real(out, value->real);
        break;
    case FIELD_TEXT:
        pretty_append_quoted(style, out, value->text, value->length);
        break;
    case FIELD_ARRAY:
        append_string(out, "[");
        for (uint64_t i = 0; i < value->length; i++) {
            append_string(out, i ? ", [" : " [");
            append_decimal(out, i, false);
            append_string(out, "] = ");
            pretty_append_value(style, out, member, element_value(field, value, i, &scratch));
        }
        append_string(out, " ]");
        break;
    case FIELD_STRUCT:
        append_string(out, "{");
        for (size_t i = 0, shown = 0; i < field->member_count; i++, member++) {
            if (member->is_internal)
                continue;
            pretty_append_member_name(style, out, !shown++, member);
            pretty_append_value(style, out, member, member_value(field, value, member));
        }
        append_string(out, " }");
        break;
    case FIELD_VARIANT:
        if (field->is_optional && value->integer) {
            append_string(out, "<none>");
            break;
        }
        member += value->integer;
        append_string(out, "{ ");
        pretty_append_value(style, out, member, member_value(field, value, member));
        append_string(out, " }");
        break;
    }
}
