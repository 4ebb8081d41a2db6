/* Patches the modules of a program that `record` has started, as they are loaded. */
#pragma once

#include <stdint.h>

/* From the start-up code of a library, before its constructors. */
__attribute__((visibility("hidden"))) void patch_new_modules(void);
/* The recorder's verdict on a function of an interpreter's. It is recorded if there is none. */
__attribute__((visibility("hidden"))) uint32_t patcher_ask_treatment(const char *module,
                                                                     const char *function);
