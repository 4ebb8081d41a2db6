/* Private: turns the list of TP_ARGS, "type, name, type, name", into parameters or arguments. */
#ifndef SILLAGE_LTTNG_ARGUMENTS_H
#define SILLAGE_LTTNG_ARGUMENTS_H

#include <sillage/each.h>

/* clang-format off */

/* Each takes the list in parentheses, and gives a comma before every item. */
#define SILLAGE_TP_PARAMETERS_(list) SILLAGE_TP_PAIRS_(SILLAGE_TP_PARAMETER_, SILLAGE_TP_OPEN_ list)
#define SILLAGE_TP_ARGUMENTS_(list) SILLAGE_TP_PAIRS_(SILLAGE_TP_ARGUMENT_, SILLAGE_TP_OPEN_ list)
#define SILLAGE_TP_PARAMETER_(type, name) , type name
#define SILLAGE_TP_ARGUMENT_(type, name) , name

#define SILLAGE_TP_OPEN_(...) __VA_ARGS__
#define SILLAGE_TP_TEXT_(...) #__VA_ARGS__

/* One item is the `void`, or the nothing, of an empty list. */
#define SILLAGE_TP_PAIRS_(each, ...) SILLAGE_TP_PAIRS_OF_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_OF_(each, ...) \
    SILLAGE_PASTE_(SILLAGE_TP_PAIRS_, SILLAGE_TP_PICK_(__VA_ARGS__, 10_, , 9_, , 8_, , 7_, , 6_, , \
                   5_, , 4_, , 3_, , 2_, , 1_, 0_, ))(each, __VA_ARGS__)
#define SILLAGE_TP_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, pairs, ...) \
    pairs
#define SILLAGE_TP_PAIRS_0_(each, nothing)
#define SILLAGE_TP_PAIRS_1_(each, type, name) each(type, name)
#define SILLAGE_TP_PAIRS_2_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_1_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_3_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_2_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_4_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_3_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_5_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_4_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_6_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_5_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_7_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_6_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_8_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_7_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_9_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_8_(each, __VA_ARGS__)
#define SILLAGE_TP_PAIRS_10_(each, t, n, ...) each(t, n) SILLAGE_TP_PAIRS_9_(each, __VA_ARGS__)

/* clang-format on */

#endif
