/*
 * Which file this process has at an address, with its tables for unwinding. What is known of a
 * library that dlclose() could remove is checked before each use. Safe in a signal handler.
 */
#pragma once

#include "shared/unwind/unwind.h"

/* Makes the memory for the rest. False if there is none, or no system call may be made. */
bool loaded_code_start(void);

/* These need it to have started. */
const struct code_mapping *loaded_code_locate(uint64_t address);
/* Indexed by a mapping's `file`. */
const struct stack_file *loaded_code_files(void);
bool loaded_code_is_permanent(const struct code_mapping *mapping);
/* For a file whose code the caller's stack is in, so that it can't be unloaded meanwhile. */
bool loaded_code_still_has(const struct code_mapping *mapping);
/* For any file. It takes a system call, and is false where it can't tell. */
bool loaded_code_surely_has(const struct code_mapping *mapping);

/* Learns of every file, before system calls are banned. */
void loaded_code_prepare(bool prefaults);

/* Has the kernel read this process's memory, so that a bad address is no fault. */
bool own_memory_read(void *out, uint64_t address, size_t size);
/* Points `*place` at zeroed memory unless another thread has. False if there is none to be had. */
bool own_memory_map(void **place, size_t size);
