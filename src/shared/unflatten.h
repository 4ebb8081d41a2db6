/* The tracer's side of description.h. */
#pragma once

#include "shared/description.h"

/*
 * NULL unless the bytes are a whole, valid description. The result is one allocation, to be
 * freed, and does not point into `flat`, which others may be changing.
 */
struct sillage_description *description_unflatten(const void *flat, size_t size);
