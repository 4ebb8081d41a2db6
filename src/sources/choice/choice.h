/* Which functions a recording is to trace, and with what arguments, for hooks and patches alike. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "sources/choice/format.h"

#include <stdbool.h>

enum pattern_role {
    PATTERN_CHOOSES,   /* --function */
    PATTERN_EXCLUDES,  /* --exclude-function */
    PATTERN_IS_ROOT,   /* --below */
    PATTERN_DESCRIBES, /* --arguments, where a signature may follow the pattern */
    PATTERN_ROLES,
};

extern const char *const pattern_options[PATTERN_ROLES];

/* A new one chooses the main executable, its calls into libraries, and whatever has hooks. */
struct function_choice *function_choice_new(void);
void function_choice_free(struct function_choice *choice);
MUST_CHECK struct error *function_choice_add(struct function_choice *choice, enum pattern_role role,
                                             const char *text);
struct call_limits *function_choice_limits(struct function_choice *choice);
/* Warns of each pattern that has matched nothing, and of arguments that could not be found. */
void function_choice_warn(const struct function_choice *choice);

/* The next ones take NULL for a choice that is as new. One thread at a time may use a choice. */

/* The treatment of an interpreter's function, which is named as MODULE:FUNCTION. */
uint32_t function_choice_of_interpreted(struct function_choice *choice, const char *name);

struct module_description {
    const char *path;
    int file; /* open for reading; its position is left alone */
    bool is_main;
    bool has_hooks; /* it calls __cyg_profile_func_enter() */
};

/* Reads the module's names and DWARF, if the choice needs them. */
struct module_choice *module_choice_new(struct function_choice *choice,
                                        const struct module_description *description);
void module_choice_free(struct module_choice *module);
DEFINE_CLEANUP(struct module_choice *, module_choice_free)

/* False if it is sure that nothing in the module is to be patched, so that it needs no plan. */
bool module_choice_may_patch(const struct module_choice *module);

/*
 * These give the treatment with which to patch, or 0 for no patch. Hooks see no arguments, so a
 * function that has both is patched as well. `address` is the file's own, as in a symbol table.
 */
uint32_t module_choice_of_function(struct module_choice *module, uint64_t address,
                                   bool calls_hooks);
/* For the module's calls of `name`, as it is mangled, in `library`, a path or a soname or NULL. */
uint32_t module_choice_of_import(struct module_choice *module, const char *name,
                                 const char *library);

/* A call of the exit's hook that ends there is followed by a return, not by more unwinding. */
void module_choice_add_way_out(struct module_choice *module, uint64_t address);

/* Appends what the program is to give to call_choice_load(), after all those questions. */
void module_choice_pack(const struct module_choice *module, struct buffer *out);
