/* A connection that never blocks, with or without TLS. */
#pragma once

#include "base/error.h"

#include <openssl/types.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The code of an error that trying again will not mend. */
enum {
    LINK_REJECTED = 1
};

/* A read with this much room leaves nothing inside OpenSSL, where poll() would not see it. */
#define LINK_READ_ROOM 16384

struct link {
    int socket;
    SSL *tls;         /* or NULL */
    bool needs_write; /* the last call stopped until the socket can be written */
};

/* The folder holds ca.pem, cert.pem and key.pem. Each side requires the other's certificate. */
MUST_CHECK struct error *tls_context_open(const char *folder, SSL_CTX **context);

/* Takes over a socket that does not block. */
struct link link_open(int socket);
/* The handshake happens during later calls. `host` is the relay's name, or NULL on the relay. */
void link_start_tls(struct link *link, SSL_CTX *context, const char *host);
void link_close(struct link *link);

/* These set `*done` to 0 if they would have to wait. The peer's closing the link is an error. */
MUST_CHECK struct error *link_read(struct link *link, void *bytes, size_t size, size_t *done);
/* After a wait, the next write must start with the same bytes. */
MUST_CHECK struct error *link_write(struct link *link, const void *bytes, size_t size,
                                    size_t *done);
MUST_CHECK struct error *link_write_file(struct link *link, int file, off_t offset, size_t size,
                                         size_t *done);
