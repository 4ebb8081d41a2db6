/* tracelog(): a printf-style message with its place, as the event lttng_ust_tracelog:LEVEL. */
#ifndef _LTTNG_UST_TRACELOG_H
#define _LTTNG_UST_TRACELOG_H

#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

#include <lttng/sillage/messages.h>

#define lttng_ust_tracelog(level, ...) \
    SILLAGE_TP_MESSAGE_(level, sillage_tp_printf, __FILE__, __LINE__, __func__, __VA_ARGS__)
#define lttng_ust_vtracelog(level, format, list) \
    SILLAGE_TP_MESSAGE_(level, sillage_tp_vprintf, NULL, __FILE__, __LINE__, __func__, format, list)

#if LTTNG_UST_COMPAT_API(0)
#define tracelog lttng_ust_tracelog
#endif

SILLAGE_TP_LIST_MESSAGES_(sillage_tp_list_tracelog_, 0, SILLAGE_TP_LEVEL_COUNT_)

#endif
