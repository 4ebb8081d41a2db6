/* Where Sillage is installed. It is found from the running program, so the tree can be moved. */
#pragma once

#include "base/error.h"

#define PRIVATE_DIRECTORY "lib/sillage"
#define COMPAT_DIRECTORY PRIVATE_DIRECTORY "/compat"

/* Gives PREFIX/relative, to be freed. */
MUST_CHECK struct error *prefix_path(const char *relative, char **path);

/*
 * Executes a program of PRIVATE_DIRECTORY, which is where code that needs a heavy library lives so
 * that `sillage` itself starts quickly. It replaces argv[0], and returns only on failure.
 */
MUST_CHECK struct error *become_private_program(const char *name, char **argv);

/* A search path of the environment, and the folders that Sillage puts first on it. */
struct search_path {
    const char *variable;
    const char *folders[2];
};

/* Ends with a NULL variable. */
extern const struct search_path search_paths[];

/* Gives the variable's value with Sillage's folders first, and there only once. */
MUST_CHECK struct error *search_path_value(const struct search_path *search_path, char **value);
/* Where execvp() would find a program with these folders for its PATH, or NULL. To be freed. */
char *find_program(const char *program, const char *folders);
