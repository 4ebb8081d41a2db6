/* The loggers that the agents of one domain have, as text and in the machine interface. */
#pragma once

#include "cli/session/listing_mi.h"

void show_loggers(const struct reply *reply, const struct logging_domain *domain);
void describe_loggers(struct element *domains, const struct reply *reply,
                      const struct logging_domain *domain);
