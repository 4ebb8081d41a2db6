/* tracef(): a printf-style message as the event lttng_ust_tracef:event. */
#ifndef _LTTNG_UST_TRACEF_H
#define _LTTNG_UST_TRACEF_H

#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

#include <lttng/sillage/messages.h>

#define lttng_ust_tracef(...) \
    SILLAGE_TP_MESSAGE_(SILLAGE_TP_TRACEF, sillage_tp_printf, NULL, 0, NULL, __VA_ARGS__)
#define lttng_ust_vtracef(format, list) \
    SILLAGE_TP_MESSAGE_(SILLAGE_TP_TRACEF, sillage_tp_vprintf, NULL, NULL, 0, NULL, format, list)

#if LTTNG_UST_COMPAT_API(0)
#define tracef lttng_ust_tracef
#endif

SILLAGE_TP_LIST_MESSAGES_(sillage_tp_list_tracef_, SILLAGE_TP_TRACEF, 1)

#endif
