/* The half of the TSDL parser that reads types and keeps their names. */
#pragma once

#include "ctf/schema.h"
#include "ctf/tsdl/lexer.h"

struct tsdl_parser {
    struct lexer lexer;
    unsigned depth;
    void *names[MOST_NESTING + 2]; /* for each open block, a search tree of the types it names */
};

/* Reads `{`, and `}` once tsdl_block_continues is false. */
void tsdl_open_block(struct tsdl_parser *parser);
bool tsdl_block_continues(struct tsdl_parser *parser);

/* Never NULL: after an error it gives some type. */
const struct type *tsdl_type(struct tsdl_parser *parser);
/* Reads a typedef or a typealias up to its semicolon, if one is next. */
bool tsdl_accept_alias(struct tsdl_parser *parser);
enum byte_order tsdl_byte_order(struct tsdl_parser *parser);
/* Reads an attribute's value. `text` is NULL if it is a number. */
struct env_entry tsdl_value(struct tsdl_parser *parser);
