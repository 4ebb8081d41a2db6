/*
 * Finds a stack's frames from the .eh_frame of its files, on x86-64 and arm64. It takes no lock,
 * allocates nothing, and reads the stack only through a window, so it is safe in a signal handler
 * and on a damaged stack, and works as well on a copy of another process's.
 */
#pragma once

#include "shared/stack_table.h"
#include "shared/unwind/step.h"

/* Where a process has a file. */
struct code_mapping {
    uint64_t base, size; /* from its first segment to the end of its code, less than 4 GiB */
    uint32_t file;       /* what its frames get */
    bool is_hidden;      /* the tracer's own code, whose frames are left out */
    /* A random number that stands for the file's contents, or 0 if its rules may not be cached. */
    uint64_t cache_key;
    const struct unwind_tables *tables;
};

enum {
    UNWIND_CACHE_LINES = 8192,
    UNWIND_CACHE_WAYS = 4,
};

/*
 * Rules by file and offset, so that what is loaded at an address later can't get an old one. Any
 * threads and signal handlers may share it, for any processes. A zeroed one is empty.
 */
struct unwind_cache {
    struct cached_rule {
        uint64_t check, rule;
    } lines[UNWIND_CACHE_LINES][UNWIND_CACHE_WAYS];
};

/* The words of the stack on which a walk's result depended, in the order in which it needed them.
 */
struct unwind_log {
    struct logged_word {
        uint64_t address, value;
    } * words;
    size_t capacity, count;
    bool used_frame_register; /* as the cursor had it */
    bool is_incomplete;       /* the result depended on more */
    uint64_t frame_slot;      /* from which the frame register was last restored, or 0 */
};

struct unwinder {
    struct stack_window window;
    struct unwind_cache *cache;
    /* NULL if the address is in no file. The mapping must last as long as the walk. */
    const struct code_mapping *(*locate)(struct unwinder *unwinder, uint64_t address);
    /* If it is set, frames are passed over until it accepts one's `pc`. It is then set to NULL. */
    bool (*is_first)(struct unwinder *unwinder, uint64_t pc);
    /* Patched functions return to a point in this range, which stands for a true return address. */
    uint64_t points_start, points_size;
    uint64_t (*true_return)(struct unwinder *unwinder, uint64_t point);
    struct unwind_log *log; /* or NULL */
};

/*
 * Stores up to `most` frames, innermost first, and gives their number. The cursor is used up.
 * `*is_cut` tells that the outermost frame was not reached. The frames of the tracer and of
 * signal trampolines are left out, and a run of frames in no file counts as one.
 */
size_t unwind(struct unwinder *unwinder, struct unwind_cursor *cursor, struct stack_frame *frames,
              size_t most, bool *is_cut);
