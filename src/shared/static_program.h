/* Tells a program that no preload can reach. It allocates nothing, and is safe after vfork(). */
#pragma once

#include <stdbool.h>

/* Both may change errno. */
bool file_is_static_program(const char *path);
/* Looks in PATH as execvp() does, but passes over a very long folder. */
bool command_is_static_program(const char *command);
