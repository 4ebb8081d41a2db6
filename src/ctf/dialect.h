/* Reads a metadata file into a schema as it arrives, in whichever dialect it is written. */
#pragma once

#include "base/error.h"
#include "ctf/schema.h"

/* Start it with its schema alone. */
struct metadata_parser {
    struct schema *schema;
    const struct ctf_dialect *dialect; /* NULL until the first bytes have come */
    void *state;                       /* the dialect's */
    bool is_cut_off;                   /* the bytes so far stop in the middle of a declaration */
};

struct ctf_dialect {
    bool (*recognises)(const uint8_t *first_bytes, size_t size);
    struct error *(*parse)(struct metadata_parser *parser, const void *bytes, size_t size);
    void (*free_state)(void *state);
};

extern const struct ctf_dialect tsdl_dialect;
/* Whether a file starts as tracers start TSDL. Takes four bytes or more, and a NUL after them. */
bool tsdl_has_signature(const char *start);

/* Takes the next bytes of the file, and adds the declarations that they complete. */
MUST_CHECK struct error *metadata_parse(struct metadata_parser *parser, const void *bytes,
                                        size_t size);
void metadata_parser_free(struct metadata_parser *parser);
