/* What the two files of the compiler share. */
#pragma once

#include "ctf/reader/compile.h"

/* The compounds around the field that is being compiled, innermost first. */
struct enclosure {
    struct field *field;
    const struct enclosure *outer;
    enum root root;
};

__attribute__((format(printf, 2, 3))) void compile_fail(struct compiler *compiler,
                                                        const char *format, ...);
void compile_charge(struct compiler *compiler, uint64_t fields, uint64_t comparisons);
/* Gives the step's index. */
size_t compile_emit(struct compiler *compiler, struct decode_step step);
/* The field in whose slot `inside->field` will find its length or its tag, or NULL on an error. */
const struct field *compile_locate(struct compiler *compiler, const struct enclosure *inside,
                                   const struct field_path *path);
