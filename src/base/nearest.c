#include "base/nearest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    LONGEST_COMPARED = 255
};

static size_t edit_distance(const char *from, const char *to)
{
    size_t row[LONGEST_COMPARED + 1], length = strnlen(to, LONGEST_COMPARED);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; from[i] && i < LONGEST_COMPARED; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < length; j++) {
            size_t replace =
                diagonal + (tolower((unsigned char)from[i]) != tolower((unsigned char)to[j]));

            diagonal = row[j + 1];
            row[j + 1] = MIN(replace, MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->typed, candidate);
    const char *colon = strchr(candidate, ':');

    /* Leaving out an event's provider is as common as a slip of the finger. */
    if (colon) {
        size_t without_provider = edit_distance(nearest->typed, colon + 1) + 1;
        distance = MIN(distance, without_provider);
    }
    if (distance <= MAX(2, strlen(nearest->typed) / 3) &&
        (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
