#pragma once

#include "base/error.h"
#include "sillage/event.h"

#include <stddef.h>

/* Why a filter rejects all of these events whatever their values, or NULL if it may pass one. */
struct error *explain_misfit(const char *filter, struct sillage_description *const *events,
                             size_t count);
