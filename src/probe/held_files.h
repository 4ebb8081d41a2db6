/* Hands the files of loaded objects to `sillage record`: see shared/held_files.h. */
#pragma once

#include "probe/object.h"

/* Reads the environment. */
void held_files_start(void);
/* Does nothing unless a recorder has asked. */
void held_files_send(struct object *object, int file);
