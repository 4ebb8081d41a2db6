#include "session/trigger/capture.h"

#include "base/buffer.h"
#include "base/starts_with.h"
#include "base/units.h"
#include "config/refusal.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static bool skip(const char **at, const char *prefix)
{
    const bool is_there = starts_with(*at, prefix);

    *at += is_there ? strlen(prefix) : 0;
    return is_there;
}

static bool parse_index(const char *at, struct capture *capture)
{
    const char *close = strchr(at, ']');
    AUTO_FREE char *digits = *at == '[' && close ? copy_bytes(at + 1, close - at - 1) : NULL;

    capture->has_index = *at;
    return !*at || (digits && !close[1] && parse_count(digits, &capture->index));
}

struct error *capture_parse(const char *text, struct capture *capture)
{
    const char *name = text;

    capture->source = skip(&name, "$ctx.")   ? CAPTURE_CONTEXT
                      : skip(&name, "$app.") ? CAPTURE_APPLICATION
                                             : CAPTURE_FIELD;

    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_' ||
           (capture->source != CAPTURE_FIELD && (*end == ':' || *end == '-')))
        end++;
    capture->name = copy_bytes(name, end - name);
    if (end > name && !isdigit((unsigned char)*name) && parse_index(end, capture) &&
        (capture->source != CAPTURE_APPLICATION ||
         (strchr(capture->name, ':') && *name != ':' && end[-1] != ':')))
        return NULL;
    return error_remedy(REFUSE(REFUSED_INVALID, "\"%s\" cannot be captured", text),
                        "Give a field's name, NAME[INDEX] or $ctx.NAME.");
}

void capture_clear(struct capture *capture)
{
    free(TAKE(capture->name));
}

uint64_t queued_bits(const struct sillage_field *field, const char *bytes)
{
    const bool is_big =
        __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || (field->flags & SILLAGE_FIELD_BIG_ENDIAN);
    uint64_t bits = 0;

    for (unsigned index = 0; index < field->size; index++)
        bits = bits << 8 | (uint8_t)bytes[is_big ? index : field->size - 1 - index];
    return bits;
}

/* With the fewest digits that give the number back. JSON has no word for what is not finite. */
static void append_real(struct buffer *out, uint64_t bits, bool is_single)
{
    union sillage_value value = {.u = bits};

    if (is_single)
        memcpy(&value.f32, &(uint32_t){bits}, sizeof value.f32);

    const double real = is_single ? value.f32 : value.f64;
    if (!isfinite(real)) {
        buffer_printf(out, "\"%g\"", real);
        return;
    }
    for (int digits = 6;; digits++) {
        AUTO_FREE char *text = format_string("%.*g", digits, real);

        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == real || digits == 17) {
            buffer_append_string(out, text);
            return;
        }
    }
}

static void append_element(struct buffer *out, const struct sillage_field *field, const char *bytes)
{
    const uint64_t bits = queued_bits(field, bytes);
    const unsigned spare = 64 - 8 * field->size;

    if (field->type == SILLAGE_TYPE_FLOAT)
        append_real(out, bits, field->size == sizeof(float));
    else if (field->type == SILLAGE_TYPE_BOOL)
        buffer_append_string(out, bits ? "true" : "false");
    else if (field->type == SILLAGE_TYPE_SIGNED)
        buffer_printf(out, "%" PRId64, (int64_t)(bits << spare) >> spare);
    else
        buffer_printf(out, "%" PRIu64, bits);
}

static enum value_kind format(const struct capture *capture, const struct sillage_field *field,
                              const struct queued_value *value, struct buffer *out)
{
    const bool is_single = field->shape == SILLAGE_SHAPE_SINGLE;

    if (!value->bytes || (capture->has_index && (is_single || capture->index >= value->count)))
        return VALUE_UNAVAILABLE;
    if (!capture->has_index && (field->type == SILLAGE_TYPE_STRING ||
                                ((field->flags & SILLAGE_FIELD_TEXT) && field->size == 1))) {
        buffer_append(out, value->bytes, strnlen(value->bytes, value->count));
        return VALUE_TEXT;
    }
    if (is_single || capture->has_index) {
        append_element(out, field, value->bytes + capture->index * field->size);
        return VALUE_LITERAL;
    }
    buffer_append_string(out, "[");
    for (uint64_t index = 0; index < value->count; index++) {
        buffer_append_string(out, index ? ", " : "");
        append_element(out, field, value->bytes + index * field->size);
    }
    buffer_append_string(out, "]");
    return VALUE_LITERAL;
}

static enum value_kind format_context(const struct capture *capture, enum domain domain,
                                      const char *bytes, struct buffer *out)
{
    const struct sillage_field field = queued_context(domain, capture->name);
    const uint64_t count = field.type == SILLAGE_TYPE_STRING    ? strlen(bytes)
                           : field.shape == SILLAGE_SHAPE_ARRAY ? field.count
                                                                : 1;

    return format(capture, &field, &(struct queued_value){bytes, count}, out);
}

static enum number_kind number_kind_of(const struct sillage_field *field)
{
    if (field->type == SILLAGE_TYPE_FLOAT)
        return field->size == sizeof(float) ? NUMBER_SINGLE : NUMBER_DOUBLE;
    return field->shape == SILLAGE_SHAPE_SINGLE && field->count ? NUMBER_ENUMERATED
                                                                : NUMBER_INTEGER;
}

void capture_take(const struct capture *capture, const char *label, const string_vector *contexts,
                  const struct queued_event *event, value_vector *values)
{
    const struct sillage_description *description = event->description;
    enum value_kind kind = VALUE_UNAVAILABLE;
    enum number_kind numbers = NUMBER_INTEGER;
    AUTO_BUFFER struct buffer text = {0};

    for (size_t index = 0; capture->source == CAPTURE_CONTEXT && index < contexts->count; index++) {
        if (!kind && strcmp(contexts->items[index], capture->name) == 0)
            kind = format_context(capture, event->domain, event->contexts[index], &text);
    }
    for (size_t index = 0; capture->source == CAPTURE_FIELD && index < description->field_count;
         index++) {
        if (!kind && strcmp(description->fields[index].name, capture->name) == 0) {
            kind = format(capture, &description->fields[index], &event->fields[index], &text);
            numbers = number_kind_of(&description->fields[index]);
        }
    }
    values_add(values, label, kind, kind ? copy_string(text.data ?: "") : NULL);
    values->items[values->count - 1].numbers = numbers;
}
