/* This process's place in the registry, which tells `list --userspace` what events it has. */
#pragma once

#include <stdint.h>

void listing_add(uint32_t id);
void listing_remove(uint32_t id);
void listing_after_fork(void);
