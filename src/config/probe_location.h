/* The parts of a rule's `location`. */
#pragma once

#include "config/config.h"

struct probe_location {
    char *binary;    /* of a user-space probe, or NULL */
    char *provider;  /* of an SDT probe, or NULL */
    char *symbol;    /* or the SDT probe's name; NULL for a bare address */
    uint64_t offset; /* from the symbol, or the address */
};

/* Reads ADDRESS or SYMBOL[+OFFSET]; for user space, [elf:]PATH:SYMBOL or sdt:PATH:PROVIDER:NAME. */
MUST_CHECK struct error *probe_location_parse(enum rule_kind kind, const char *text,
                                              struct probe_location *location);
/* One spelling for each location, to be freed. */
char *probe_location_format(const struct probe_location *location);
void probe_location_clear(struct probe_location *location);
#define AUTO_LOCATION __attribute__((cleanup(probe_location_clear)))
