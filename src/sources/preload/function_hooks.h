/* What -finstrument-functions makes each function call. */
#pragma once

#include "probe/builtin.h"

enum {
    LEVEL_FUNCTION = 12 /* LTTng's DEBUG_FUNCTION */
};

/* The stack pointer of the calling function, as it made the call. */
#define STACK_OF_CALLER ((uintptr_t)__builtin_dwarf_cfa())
/* Its frame pointer, where that is needed to find its return address. */
#ifdef __aarch64__
#define FRAME_OF_CALLER (*(const uintptr_t *)__builtin_frame_address(0))
#else
#define FRAME_OF_CALLER 0
#endif

SILLAGE_API void __cyg_profile_func_enter(void *function, void *call_site);
SILLAGE_API void __cyg_profile_func_exit(void *function, void *call_site);
