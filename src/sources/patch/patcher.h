/* Patches the modules of a program that `record` has started, as they are loaded. */
#pragma once

/* From the start-up code of a library, before its constructors. */
__attribute__((visibility("hidden"))) void patch_new_modules(void);
