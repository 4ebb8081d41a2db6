/* LTTng's build options would be here. Its one public option, SystemTap probes, is not offered. */
#ifndef _LTTNG_UST_CONFIG_H
#define _LTTNG_UST_CONFIG_H
#endif
