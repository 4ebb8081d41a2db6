/* The release of LTTng-UST whose interface these headers offer. CMake reads the next lines. */
#ifndef _LTTNG_UST_VERSION_H
#define _LTTNG_UST_VERSION_H

#define LTTNG_UST_MAJOR_VERSION 2
#define LTTNG_UST_MINOR_VERSION 13
#define LTTNG_UST_PATCHLEVEL_VERSION 5
#define LTTNG_UST_VERSION "2.13.5"
#define LTTNG_UST_LIB_SONAME_MAJOR 1

/* Tells these headers from LTTng's own. */
#define LTTNG_UST_IS_SILLAGE 1

#endif
