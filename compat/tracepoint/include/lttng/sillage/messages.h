/* Private: what tracef() and tracelog() share. */
#ifndef SILLAGE_LTTNG_MESSAGES_H
#define SILLAGE_LTTNG_MESSAGES_H

#include <lttng/tracepoint.h>

/* clang-format off */
#define SILLAGE_TP_MESSAGE_(index, call, ...) \
    do { \
        if (__builtin_expect(sillage_site_enabled(&sillage_tp_messages[index]), 0)) { \
            call(&sillage_tp_messages[index], __VA_ARGS__); \
            __asm__ __volatile__(""); /* no tail call, which would falsify the `ip` context */ \
        } \
    } while (0)

/* The reference is weak, since a file that includes the header but never traces needs no library. */
#define SILLAGE_TP_LIST_MESSAGES_(function, first, count) \
    static __attribute__((constructor)) lttng_ust_notrace void function(void) \
    { \
        if (sillage_tp_list_messages_) \
            sillage_tp_list_messages_(first, count); \
    }
/* clang-format on */

static __typeof__(sillage_tp_register_messages) sillage_tp_list_messages_
    __attribute__((weakref("sillage_tp_register_messages")));

#endif
