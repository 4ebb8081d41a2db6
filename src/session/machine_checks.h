/* What `sillage doctor` checks that tracing needs from this machine. None changes anything. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct machine_check {
    const char *subject;
    struct error *(*run)(char **finding);
    bool vital; /* without it, nothing can be traced */
};

/* Ends with a NULL subject. */
extern const struct machine_check machine_checks[];
