/* The events that the running kernel offers to rules. Nobody's probes are among them. */
#pragma once

#include "config/config.h"

struct offered_event {
    enum rule_kind kind;  /* RULE_TRACEPOINT or RULE_SYSCALL */
    char *system, *event; /* the kernel's names */
    char *name;           /* in traces */
    const char *matched;  /* the part of `name` that rules match: "read" of a system call */
};

typedef VECTOR(struct offered_event) offer_vector;

MUST_CHECK struct error *offer_read(int root, offer_vector *offer);
void offer_free(offer_vector *offer);
#define AUTO_OFFER __attribute__((cleanup(offer_free)))

/* By kind and name alone. */
bool rule_matches(const struct rule_config *rule, const struct offered_event *event);
