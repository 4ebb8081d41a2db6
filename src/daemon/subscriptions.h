/* Which clients hear of which firings: all of them, or those of the conditions that they name. */
#pragma once

#include "daemon/requests.h"

/* With no trigger in the request, these mean every condition. */
MUST_CHECK struct error *subscribe(struct client_call *call);
MUST_CHECK struct error *unsubscribe(struct client_call *call);

/* The action `notify`. It fails if a subscriber is too far behind. */
MUST_CHECK struct error *notify_subscribers(struct service *service, const struct trigger *trigger,
                                            struct firing *firing);
/* For a subscriber that may have caught up. */
void tell_of_missed_firings(struct connection *connection);
