/* Private to <sillage.h>: applies a macro to each field of an event. */
#ifndef SILLAGE_EACH_H
#define SILLAGE_EACH_H

#define SILLAGE_PASTE_(a, b) SILLAGE_PASTE_NOW_(a, b)
#define SILLAGE_PASTE_NOW_(a, b) a##b
#define SILLAGE_SECOND_(...) SILLAGE_SECOND_NOW_(__VA_ARGS__)
#define SILLAGE_SECOND_NOW_(first, second, ...) second

/*
 * A field is a list in parentheses, which becomes the arguments of `step`. Anything else goes to
 * `step##OTHER_`: the nothing of an event without fields, or a mistake.
 */
#define SILLAGE_APPLY_(step, item) \
    SILLAGE_SECOND_(SILLAGE_IF_LIST_ item, SILLAGE_APPLY_OTHER_, )(step, item)
#define SILLAGE_IF_LIST_(...) ~, SILLAGE_APPLY_LIST_
#define SILLAGE_APPLY_LIST_(step, item) step item
#define SILLAGE_APPLY_OTHER_(step, item) step##OTHER_(item)

/* clang-format off */
#define SILLAGE_EACH_(step, ...) SILLAGE_EACH_32_(step, __VA_ARGS__, \
    ,,,,,,,, ,,,,,,,, ,,,,,,,, ,,,,,,,,)
#define SILLAGE_EACH_32_(step, a, b, c, d, e, f, g, h, ...) \
    SILLAGE_EACH_8_(step, a, b, c, d, e, f, g, h) SILLAGE_EACH_24_(step, __VA_ARGS__)
#define SILLAGE_EACH_24_(step, a, b, c, d, e, f, g, h, ...) \
    SILLAGE_EACH_8_(step, a, b, c, d, e, f, g, h) SILLAGE_EACH_16_(step, __VA_ARGS__)
#define SILLAGE_EACH_16_(step, a, b, c, d, e, f, g, h, ...) \
    SILLAGE_EACH_8_(step, a, b, c, d, e, f, g, h) SILLAGE_EACH_LAST_(step, __VA_ARGS__)
#define SILLAGE_EACH_LAST_(step, a, b, c, d, e, f, g, h, excess, ...) \
    SILLAGE_EACH_8_(step, a, b, c, d, e, f, g, h) step##EXCESS_(excess)
#define SILLAGE_EACH_8_(step, a, b, c, d, e, f, g, h) \
    SILLAGE_APPLY_(step, a) SILLAGE_APPLY_(step, b) SILLAGE_APPLY_(step, c) \
    SILLAGE_APPLY_(step, d) SILLAGE_APPLY_(step, e) SILLAGE_APPLY_(step, f) \
    SILLAGE_APPLY_(step, g) SILLAGE_APPLY_(step, h)
/* clang-format on */

#endif
