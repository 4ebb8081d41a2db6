/*
 * A compiled filter as sessions publish it: a header, the operations in postfix order, then the
 * strings that they name, each ending with a NUL. It is in the machine's byte order, holds no
 * address, and knows no event yet. Nothing in it is trusted until filter_link() has checked it.
 */
#pragma once

#include "shared/filter/operator.h"

#define FILTER_PROGRAM_VERSION 1

#define FILTER_MAX_TEXT 65535      /* bytes of source */
#define FILTER_MAX_TERMS 4096      /* operands and operators */
#define FILTER_MAX_DEPTH 64        /* parentheses, or operands that wait for their operator */
#define FILTER_MAX_OPERATIONS 8192 /* && and || take two each */

struct filter_program_header {
    uint32_t version;
    uint32_t operation_count;
};

enum filter_operation_flag {
    FILTER_INDEXED = 1,   /* a field's element, whose index is in `value` */
    FILTER_NESTED = 2,    /* a member or an inner element, which user-space events don't have */
    FILTER_LEFT_DONE = 4, /* && or || between its operands; it comes again, unflagged, after both */
};

struct filter_operation {
    uint16_t kind; /* enum filter_kind */
    uint16_t flags;
    uint32_t string; /* a literal or a name, as an offset into the strings */
    uint64_t value;  /* an integer, a double's bits, an index, or the filter_type of an $app */
};
