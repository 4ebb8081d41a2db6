/*
 * A function's signature from its DWARF. An optimiser may drop or move the arguments of a function
 * that it sees all calls of, so an argument is recorded only where its place is sure.
 */
#pragma once

#include "sources/choice/format.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* `entry` is 0 for a declaration. False if there is nothing to record. */
bool dwarf_signature(Dwarf_Die *function, Dwarf_Addr entry, bool is_clone,
                     struct call_signature *signature);
