/*
 * What a thread knows of its open scopes, the spans that follow a block.
 *
 * Among the scopes of one name that a thread began, those that carry no identity always nest, so a
 * reader pairs them by order. A scope that begins while a namesake is open gets an identity, unless
 * it is plainly inside that one, as in a recursion. An end that is out of order, after a jump or on
 * another thread, says where its beginning is.
 */
#pragma once

#include <stdint.h>

enum {
    SCOPE_SLOTS = 32
};

/* The open scopes of one name that have no identity. A name's own slot follows from its number. */
struct scope_slot {
    uint32_t innermost; /* the low half of its address */
    uint16_t name;
    uint16_t use; /* how many they are, and above that how many names this slot has turned away */
};
