/*
 * Where patched functions return to. Each place in the program from which one is called gets a
 * return point of its own, for good, whose address takes the place of the true return address on
 * the stack. The point calls the function's body, records its exit, and goes on at the true
 * address. No register or other word of the stack changes, and nothing belongs to a single call, so
 * there is nothing that a jump, a coroutine or a garbage collector could lose or fail to find.
 *
 * The points are an array in the code of the library for functions, and their true addresses are
 * another in its data, whose entries never change once they are set. Their unwind rules say so. An
 * unwinder with no DWARF expressions can instead translate each return address that it finds.
 */
#pragma once

#define RETURN_POINT_COUNT 131072
#define RETURN_POINT_SIZE 16

#ifdef __ASSEMBLER__
/* In DWARF: replaces the place of a true address with the excess 1 MiB after it, and adds that. */
#define ADD_EXCESS 0x23, 0x80, 0x80, 0x40, 0x06, 0x22
#else
#include <stdint.h>

/* That library exports one of these by this name. */
#define RETURN_POINTS_SYMBOL "sillage_private_return_points"

struct return_points {
    uintptr_t first;
    const uintptr_t *true_addresses;
};

/* Gives any other address back as it is. */
static inline uintptr_t true_return_address(const struct return_points *points, uintptr_t address)
{
    const uintptr_t index = (address - points->first) / RETURN_POINT_SIZE;

    return index < RETURN_POINT_COUNT ? points->true_addresses[index] : address;
}
#endif
