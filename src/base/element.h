/* A tree that is built once and written as XML or as JSON: command results, and session files. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum element_kind {
    ELEMENT_OBJECT,
    ELEMENT_LIST, /* in JSON an array, whose items lose their names */
    ELEMENT_TEXT,
    ELEMENT_LITERAL, /* a number, true or false */
};

struct element {
    const char *name; /* not copied */
    enum element_kind kind;
    char *text;
    const char *attributes; /* XML's, as they are to be written */
    bool json_only;         /* LTTng's schema has no place for it */
    bool repeats;           /* in JSON, it and its namesakes in an object make one array */
    VECTOR(struct element *) children;
};

/* Each appends a child, and gives it. */
struct element *add_object(struct element *parent, const char *name);
struct element *add_list(struct element *parent, const char *name);
struct element *add_text(struct element *parent, const char *name, const char *text);
struct element *add_number(struct element *parent, const char *name, uint64_t number);
struct element *add_signed(struct element *parent, const char *name, int64_t number);
struct element *add_bool(struct element *parent, const char *name, bool value);

/* Frees what the element holds. A root lives wherever its owner puts it. */
void element_clear(struct element *element);
#define AUTO_ELEMENT __attribute__((cleanup(element_clear)))

/*
 * Both write U+FFFD for bytes that are not UTF-8, and XML for the characters that it forbids too.
 * render_xml() returns the first text that it had to change in that way, or NULL.
 */
const char *render_xml(const struct element *root, bool indented, struct buffer *out);
void render_json(const struct element *root, struct buffer *out);
