/* Hands the files of loaded objects to `sillage record`: see shared/held_files.h. */
#pragma once

#include "probe/object.h"

/* Reads the environment. */
void handover_start(void);
/* Does nothing unless a recorder has asked. */
void handover_send(struct object *object, int file);
