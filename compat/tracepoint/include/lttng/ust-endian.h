/* LTTng-UST's names for byte orders. */
#ifndef _LTTNG_UST_ENDIAN_H
#define _LTTNG_UST_ENDIAN_H

#include <byteswap.h>
#include <endian.h>

#define LTTNG_UST_LITTLE_ENDIAN __LITTLE_ENDIAN
#define LTTNG_UST_BIG_ENDIAN __BIG_ENDIAN
#define LTTNG_UST_BYTE_ORDER __BYTE_ORDER
#define LTTNG_UST_FLOAT_WORD_ORDER __BYTE_ORDER

#define lttng_ust_bswap_16 bswap_16
#define lttng_ust_bswap_32 bswap_32
#define lttng_ust_bswap_64 bswap_64

#endif
