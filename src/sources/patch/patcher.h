/* Patches the modules of a program that `record` has started, as they are loaded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From the start-up code of a library, before its constructors. */
__attribute__((visibility("hidden"))) void patch_new_modules(void);
/* Before an exec. The recorder is told of a program that it will never hear from. */
__attribute__((visibility("hidden"))) void patcher_foresee(const char *program, bool is_in_path);
/* The recorder's verdict on a function of an interpreter's. It is recorded if there is none. */
__attribute__((visibility("hidden"))) uint32_t patcher_ask_treatment(const char *module,
                                                                     const char *function);
