/* Ordering values, and finding a boundary among sorted ones, which bsearch() does not. */
#pragma once

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* How many of a sorted vector's items come before the boundary. `is_before` tests `*item`. */
#define BISECT(item, vector, is_before)                             \
    ({                                                              \
        size_t low_ = 0;                                            \
        for (size_t high_ = (vector)->count; low_ < high_;) {       \
            const size_t middle_ = low_ + (high_ - low_) / 2;       \
            const __auto_type item = &(vector)->items[middle_];     \
            (is_before) ? (low_ = middle_ + 1) : (high_ = middle_); \
        }                                                           \
        low_;                                                       \
    })
