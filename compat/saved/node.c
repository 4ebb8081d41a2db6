#include "saved/node.h"

#include "base/units.h"

#include <string.h>

#define SPACE " \t\r\n"

/* The addresses are the marks, which libxml2 leaves room for in each node. */
static char was_found, was_read;

void node_fail(struct node_reader *reader, const xmlNode *node, struct error *error)
{
    if (reader->error)
        error_free(error);
    else
        reader->error = error_prefix(error, "Line %ld", xmlGetLineNo(node));
}

static xmlNode *find_from(xmlNode *node, const xmlChar *name)
{
    while (node && (node->type != XML_ELEMENT_NODE || !xmlStrEqual(node->name, name)))
        node = node->next;
    if (node && !node->_private)
        node->_private = &was_found;
    return node;
}

xmlNode *node_child(const xmlNode *parent, const char *name)
{
    return parent ? find_from(parent->children, BAD_CAST name) : NULL;
}

xmlNode *node_next(const xmlNode *node)
{
    return find_from(node->next, node->name);
}

char *node_text(xmlNode *node)
{
    if (!node)
        return NULL;

    char *content = (char *)xmlNodeGetContent(node);
    const char *start = content ?: "", *end = start + strlen(start);

    node->_private = &was_read;
    if (xmlNodeGetSpacePreserve(node) != 1) {
        start += strspn(start, SPACE);
        while (end > start && strchr(SPACE, end[-1]))
            end--;
    }

    char *text = end > start ? copy_bytes(start, end - start) : NULL;

    xmlFree(content);
    return text;
}

char *child_text(const xmlNode *parent, const char *name)
{
    return node_text(node_child(parent, name));
}

static void refuse_value(struct node_reader *reader, const xmlNode *parent, const char *name,
                         const char *text, const char *expected)
{
    node_fail(reader, node_child(parent, name),
              error_remedy(error_new("<%s> cannot be \"%s\"", name, text), "Give %s.", expected));
}

int child_word(struct node_reader *reader, const xmlNode *parent, const char *name,
               const char *const *words, int usual)
{
    AUTO_FREE char *text = child_text(parent, name);
    AUTO_FREE char *choices = NULL;

    if (!text)
        return usual;
    for (int i = 0; words[i]; i++) {
        AUTO_FREE char *earlier = choices;

        choices = format_string("%s %s", earlier ?: "one of:", words[i]);
        if (strcasecmp(text, words[i]) == 0)
            return i;
    }
    refuse_value(reader, parent, name, text, choices);
    return usual;
}

bool child_bool(struct node_reader *reader, const xmlNode *parent, const char *name, bool usual)
{
    static const char *const words[] = {"false", "true", "0", "1", NULL};

    return child_word(reader, parent, name, words, usual) % 2;
}

uint64_t child_number(struct node_reader *reader, const xmlNode *parent, const char *name,
                      uint64_t usual)
{
    AUTO_FREE char *text = child_text(parent, name);
    uint64_t number;

    if (!text)
        return usual;
    if (parse_count(text + (*text == '+'), &number))
        return number;
    refuse_value(reader, parent, name, text, "a whole number, without separators or a unit");
    return usual;
}

int64_t child_signed(struct node_reader *reader, const xmlNode *parent, const char *name,
                     int64_t usual)
{
    AUTO_FREE char *text = child_text(parent, name);

    if (!text || strcmp(text, "-1") == 0)
        return text ? -1 : usual;

    uint64_t number = child_number(reader, parent, name, 0);

    if (number <= INT64_MAX)
        return (int64_t)number;
    refuse_value(reader, parent, name, text, "a smaller number");
    return usual;
}

void node_refuse_unread(struct node_reader *reader, const xmlNode *node)
{
    for (const xmlNode *child = node->children; child && !reader->error; child = child->next) {
        bool is_text = child->type == XML_TEXT_NODE || child->type == XML_CDATA_SECTION_NODE;

        if (is_text && node->_private != &was_read && !xmlIsBlankNode(child))
            node_fail(reader, node, error_new("<%s> cannot hold text", node->name));
        else if (child->type == XML_ELEMENT_NODE && child->_private)
            node_refuse_unread(reader, child);
        else if (child->type == XML_ELEMENT_NODE)
            node_fail(
                reader, child,
                error_remedy(error_new("<%s> is not expected in <%s>", child->name, node->name),
                             "Check its spelling and place, and that it is there only once."));
    }
}
