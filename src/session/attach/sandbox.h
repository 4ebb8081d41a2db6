/* Whether a running process's seccomp filters let it load Sillage's libraries, and use them. */
#pragma once

#include "session/attach/image.h"
#include "shared/clearance.h"

/* Fails unless they do. Gives the verdict, and how many filters it is about. */
MUST_CHECK struct error *sandbox_check(const struct image *image, struct clearance_answer *answer);
