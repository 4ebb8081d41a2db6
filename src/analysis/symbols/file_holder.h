/* Holds open the files that traced programs have loaded: see shared/held_files.h. */
#pragma once

#include "base/error.h"

struct file_holder;

/* Also tells this process's children where it is. */
MUST_CHECK struct error *file_holder_open(struct file_holder **holder);
/* The rest accept NULL, which holds nothing. */
void file_holder_close(struct file_holder *holder);

/* Readable when there is something to take in, or -1. */
int file_holder_descriptor(const struct file_holder *holder);
void file_holder_take_in(struct file_holder *holder);

/* Takes a container's root, below which to look for the files that no program could hand over. */
void file_holder_add_root(struct file_holder *holder, int root);

/* Opens the file that ran, if it is not at its path, or gives -1. The id is hexadecimal. */
int file_holder_open_file(const struct file_holder *holder, const char *path, const char *build_id);
