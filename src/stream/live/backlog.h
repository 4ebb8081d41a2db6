/* What a live session stored before a viewer came. */
#pragma once

#include "stream/live/subscription.h"

/* The subscription is new. Without their packets, it gets only the streams that have not ended. */
void subscription_add_backlog(struct subscription *subscription, bool with_packets);
