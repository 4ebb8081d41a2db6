/* Finds the tiny functions whose calls make up much of a large trace. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct flood {
    char *name;
    double share;      /* of all calls, as samples of the trace have it */
    uint64_t duration; /* of a call, on average */
};

typedef VECTOR(struct flood) flood_vector;

/* The largest comes first. It reads the same few events however long the trace is. */
void floods_find(const char *trace, flood_vector *floods);
void floods_free(flood_vector *floods);
