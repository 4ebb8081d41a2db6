/* This process's entry in the registry, which tells `list --userspace` what events it has. */
#pragma once

#include <stdint.h>

void program_entry_add_event(uint32_t id);
void program_entry_remove_event(uint32_t id);
void program_entry_after_fork(void);
