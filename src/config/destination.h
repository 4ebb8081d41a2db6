/*
 * Between the ways in which users name a destination and the one that a configuration holds: an
 * absolute path, or a relay's URL. The relay's store is what judges a URL's host and ports.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* From a path, a file:// URL or a relay's URL. */
MUST_CHECK struct error *destination_parse(const char *text, char **destination);
/* From LTTng's pair of tcp:// URLs, which must name one host. */
MUST_CHECK struct error *destination_join(const char *control_url, const char *data_url,
                                          char **destination);
/* To that pair, both to be freed. A path is its own control URL, and has no data URL. */
void destination_split(const char *destination, char **control_url, char **data_url);

struct relay_address {
    char *host;         /* to be freed */
    const char *folder; /* within the URL */
    uint16_t control_port, data_port;
};

void relay_address_parse(const char *url, struct relay_address *address);

/* The path need not exist. */
MUST_CHECK struct error *absolute_path(const char *path, char **absolute);
