/*
 * Which file this process has at an address, with its tables for unwinding. What is known of a
 * library that dlclose() could remove is checked before each use. Safe in a signal handler.
 */
#pragma once

#include "shared/unwind/unwind.h"

/* Makes the memory for the rest. False if there is none, or no system call may be made. */
bool loaded_code_start(void);

/* These three need it to have started. */
const struct code_mapping *loaded_code_locate(uint64_t address);
/* Indexed by a mapping's `file`. */
const struct stack_file *loaded_code_files(void);
struct unwind_cache *loaded_code_cache(void);

/* Learns of every file, before system calls are banned. */
void loaded_code_prepare(bool prefaults);

/* Has the kernel read this process's memory, so that a bad address is no fault. */
bool own_memory_read(void *out, uint64_t address, size_t size);
