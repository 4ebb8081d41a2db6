/* How a type of DWARF is passed to a function, on x86-64 and on arm64. */
#pragma once

#include "sources/choice/convention.h"

#include <elfutils/libdw.h>

struct dwarf_type {
    struct passed_type passed;
    bool is_known;     /* if not, neither are the places of the arguments after it */
    bool is_aggregate; /* which a language other than C and C++ passes as it likes */
    bool is_returned_in_memory;
};

/* Of a parameter, or of a function's result. A function that has none gives a type of no size. */
struct dwarf_type dwarf_type_of(Dwarf_Die *typed);
