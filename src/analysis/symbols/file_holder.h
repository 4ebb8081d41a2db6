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

/* The file that ran, if it is no longer at its path, or else -1. The build id is in hexadecimal. */
int file_holder_find(const struct file_holder *holder, const char *path, const char *build_id);
