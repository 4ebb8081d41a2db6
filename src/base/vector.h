/* Growable arrays. A zeroed vector is empty, and growth moves the items. */
#pragma once

#include "base/alloc.h"

#include <string.h>

#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Appends a zeroed item and gives its address. */
#define VECTOR_ADD(vector)                                                                      \
    ({                                                                                          \
        __auto_type grown_ = (vector);                                                          \
        if (grown_->count == grown_->capacity) {                                                \
            grown_->capacity = grown_->capacity * 2 ?: 4;                                       \
            grown_->items = reallocate(grown_->items, grown_->capacity, sizeof *grown_->items); \
        }                                                                                       \
        memset(&grown_->items[grown_->count], 0, sizeof *grown_->items);                        \
        &grown_->items[grown_->count++];                                                        \
    })

/* Removes one item and keeps the order of the rest. */
#define VECTOR_REMOVE(vector, index)                                \
    do {                                                            \
        __auto_type shrunk_ = (vector);                             \
        size_t at_ = (index);                                       \
        memmove(&shrunk_->items[at_], &shrunk_->items[at_ + 1],     \
                (--shrunk_->count - at_) * sizeof *shrunk_->items); \
    } while (0)

/* `item` points at each item in turn. */
#define VECTOR_FOR_EACH(item, vector)                                                          \
    for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
         item++)

/* Frees the array, not what its items own. */
#define VECTOR_FREE(vector)                       \
    do {                                          \
        free(TAKE((vector)->items));              \
        (vector)->count = (vector)->capacity = 0; \
    } while (0)

typedef VECTOR(char *) string_vector;

static inline void string_vector_free(string_vector *strings)
{
    VECTOR_FOR_EACH(string, strings)
        free(*string);
    VECTOR_FREE(strings);
}
#define AUTO_STRINGS __attribute__((cleanup(string_vector_free)))
