/* Writes a tree of elements as XML or as JSON. */
#include "base/element.h"

#include "base/escape.h"

#include <ctype.h>
#include <json-c/json.h>

#define REPLACEMENT "\xef\xbf\xbd"

static bool is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7f && character < 0xa0);
}

static bool xml_allows(uint32_t character)
{
    return character < ' ' ? strchr("\t\n\r", (int)character) != NULL : (character | 1) != 0xffff;
}

static bool append_xml_text(struct buffer *out, const char *text)
{
    bool exact = true;

    while (*text) {
        uint32_t character;
        size_t size = utf8_decode(text, SIZE_MAX, &character);

        if (!size || !xml_allows(character)) {
            buffer_append_string(out, REPLACEMENT);
            exact = false;
        } else if (strchr("<>&", *text)) {
            buffer_append_string(out, *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;");
        } else if (is_control(character)) {
            buffer_printf(out, "&#%u;", character);
        } else {
            buffer_append(out, text, size);
        }
        text += size ?: 1;
    }
    return exact;
}

struct xml_writer {
    struct buffer *out;
    bool indented;
    const char *changed;
};

static void start_line(struct xml_writer *writer, int depth)
{
    if (writer->indented)
        buffer_printf(writer->out, "\n%*s", 2 * depth, "");
}

static void write_xml(struct xml_writer *writer, const struct element *element, int depth)
{
    const char *text = element->text;
    /* Whoever reads an indented file back takes other space around a value for layout. */
    bool keeps_space = writer->indented && text && *text &&
                       (isspace((uint8_t)text[0]) || isspace((uint8_t)text[strlen(text) - 1]));

    buffer_printf(writer->out, "<%s%s%s", element->name, element->attributes ?: "",
                  keeps_space ? " xml:space=\"preserve\"" : "");
    if (!text && !element->children.count) {
        buffer_append_string(writer->out, "/>");
        return;
    }
    buffer_append_string(writer->out, ">");
    if (text && !append_xml_text(writer->out, text) && !writer->changed)
        writer->changed = text;
    VECTOR_FOR_EACH(child, &element->children) {
        if (!(*child)->json_only) {
            start_line(writer, depth + 1);
            write_xml(writer, *child, depth + 1);
        }
    }
    if (!text)
        start_line(writer, depth);
    buffer_printf(writer->out, "</%s>", element->name);
}

const char *render_xml(const struct element *root, bool indented, struct buffer *out)
{
    struct xml_writer writer = {out, indented, NULL};

    buffer_append_string(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    write_xml(&writer, root, 0);
    buffer_append_string(out, "\n");
    return writer.changed;
}

static struct json_object *text_to_json(const char *text)
{
    AUTO_BUFFER struct buffer valid = {0};

    for (size_t size; *text; text += size ?: 1) {
        uint32_t character;

        size = utf8_decode(text, SIZE_MAX, &character);
        buffer_append(&valid, size ? text : REPLACEMENT, size ?: strlen(REPLACEMENT));
    }
    return json_object_new_string(valid.data ?: "");
}

static struct json_object *to_json(const struct element *element)
{
    if (element->kind == ELEMENT_TEXT)
        return text_to_json(element->text);
    if (element->kind == ELEMENT_LITERAL)
        return json_tokener_parse(element->text);

    bool is_list = element->kind == ELEMENT_LIST;
    struct json_object *json = is_list ? json_object_new_array() : json_object_new_object();

    VECTOR_FOR_EACH(child, &element->children) {
        const char *name = (*child)->name;

        if (!is_list && (*child)->repeats && !json_object_object_get(json, name))
            json_object_object_add(json, name, json_object_new_array());
        if (is_list || (*child)->repeats)
            json_object_array_add(is_list ? json : json_object_object_get(json, name),
                                  to_json(*child));
        else
            json_object_object_add(json, name, to_json(*child));
    }
    return json;
}

void render_json(const struct element *root, struct buffer *out)
{
    struct json_object *json = to_json(root);

    buffer_printf(out, "%s\n",
                  json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(json);
}
