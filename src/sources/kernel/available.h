/* The events that the running kernel offers to rules. Nobody's probes are among them. */
#pragma once

#include "config/config.h"

struct available_event {
    enum rule_kind kind;  /* RULE_TRACEPOINT or RULE_SYSCALL */
    char *system, *event; /* the kernel's names */
    char *name;           /* in traces */
    const char *matched;  /* the part of `name` that rules match: "read" of a system call */
};

typedef VECTOR(struct available_event) available_vector;

MUST_CHECK struct error *available_read(int root, available_vector *available);
void available_free(available_vector *available);
#define AUTO_AVAILABLE __attribute__((cleanup(available_free)))

/* By kind and name alone. An exclusion may also name the entries or the exits of system calls. */
bool rule_matches(const struct rule_config *rule, const struct available_event *event);
