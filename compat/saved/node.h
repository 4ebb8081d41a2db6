/*
 * Reads values out of parsed XML, in any order of elements. Each element that is asked for is
 * marked, so that one which nobody asked for can be refused instead of ignored.
 *
 * The first fault is kept in the reader, and everything after it is harmless, so callers need not
 * check each step. A NULL node has no children.
 */
#pragma once

#include "base/error.h"

#include <libxml/tree.h>
#include <stdbool.h>
#include <stdint.h>

struct node_reader {
    struct error *error;
};

/* Takes the error, which may be NULL, and adds the node's line to it. */
void node_fail(struct node_reader *reader, const xmlNode *node, struct error *error);

/* The first child of that name, or NULL. */
xmlNode *node_child(const xmlNode *parent, const char *name);
xmlNode *node_next(const xmlNode *node);
#define FOR_EACH_NODE(node, parent, name) \
    for (xmlNode *node = node_child(parent, name); node; node = node_next(node))

/* To be freed, without the space around it. NULL if the node is missing or empty. */
char *node_text(xmlNode *node);
/* These take the child of that name, and give `usual` if it is missing or empty. */
char *child_text(const xmlNode *parent, const char *name);
bool child_bool(struct node_reader *reader, const xmlNode *parent, const char *name, bool usual);
uint64_t child_number(struct node_reader *reader, const xmlNode *parent, const char *name,
                      uint64_t usual);
/* Also takes -1. */
int64_t child_signed(struct node_reader *reader, const xmlNode *parent, const char *name,
                     int64_t usual);
/* The index of the word in a list that ends with NULL. */
int child_word(struct node_reader *reader, const xmlNode *parent, const char *name,
               const char *const *words, int usual);
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Fails on the first element or text below the node that was never asked for. */
void node_refuse_unread(struct node_reader *reader, const xmlNode *node);
