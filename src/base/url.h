/* The URL of a relay: SCHEME://HOST[:PORT[:DATAPORT]][/PATH][?spool=SIZE&tls=FOLDER] */
#pragma once

#include "base/error.h"

#include <netdb.h>
#include <stdbool.h>
#include <stdint.h>

/* As they were typed, and not checked. */
struct url_parts {
    char *host;                   /* with any brackets; to be freed */
    const char *port, *data_port; /* in the same allocation, or NULL */
    const char *rest;             /* the path and the settings, within the URL */
};

/* The text must have "://". */
struct url_parts url_split(const char *text);

struct url {
    char *host; /* without the brackets of an IPv6 address */
    char port[6];
    char *path;          /* no slash at either end; may be empty */
    uint64_t spool_size; /* or 0 */
    char *tls_folder;    /* or NULL */
};

/* Whether the text starts with one of the schemes: net, net4, net6, tcp, tcp4 or tcp6. */
bool is_network_url(const char *text);
/* The result needs url_free() even after a failure. */
MUST_CHECK struct error *url_parse(const char *text, uint16_t default_port, struct url *url);
void url_free(struct url *url);
#define AUTO_URL __attribute__((cleanup(url_free)))

MUST_CHECK struct error *url_resolve(const struct url *url, struct addrinfo **addresses);
DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)
