/* What a live session stored before a viewer came, for one that attaches at its beginning. */
#pragma once

#include "stream/live/subscription.h"

/* The subscription is new. */
void subscription_add_backlog(struct subscription *subscription);
