/* The sizes of the names in the structures of liblttng-ctl. */
#ifndef LTTNG_CONSTANT_H
#define LTTNG_CONSTANT_H

#include <stdint.h>
#include <sys/types.h>

#define LTTNG_SYMBOL_NAME_LEN 256
#define LTTNG_NAME_MAX 255
#define LTTNG_HOST_NAME_MAX 256
#define LTTNG_PATH_MAX 4096
#define LTTNG_MAX_PID INT32_MAX
#define LTTNG_MAX_PID_STR "2147483647"

#define LTTNG_CTL_IS_SILLAGE 1

#endif
