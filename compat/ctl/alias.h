/* Installed under each name that LTTng has for a part of its interface and Sillage has not. */
#include <lttng/lttng.h>
