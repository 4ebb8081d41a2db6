/* Reads a metadata file into a schema as it arrives, in whichever dialect it is written. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "ctf/schema.h"

#define CTF_2_RECORD_SEPARATOR '\x1e'

enum metadata_form {
    METADATA_UNKNOWN,
    METADATA_PLAIN,
    METADATA_IN_PACKETS,
};

/* Start it with its schema alone. */
struct metadata_parser {
    struct schema *schema;
    const struct ctf_dialect *dialect; /* NULL until the first text has come */
    void *state;                       /* the dialect's */
    enum metadata_form form;
    struct buffer raw;   /* bytes that are not yet text */
    uint64_t raw_offset; /* of those, in the file */
    struct buffer text;  /* text that is not yet a whole declaration */
    bool is_cut_off;     /* the bytes so far stop in the middle of a declaration */
};

struct ctf_dialect {
    /* Adds the whole declarations of `parser->text`, and gives how many bytes those took. */
    struct error *(*parse)(struct metadata_parser *parser, size_t *taken);
    void (*free_state)(void *state);
};

extern const struct ctf_dialect tsdl_dialect, json_dialect;
/* Whether a file starts as tracers start metadata. Takes four bytes or more, and then a NUL. */
bool metadata_has_signature(const char *start);

/* Takes the next bytes of the file, and adds the declarations that they complete. */
MUST_CHECK struct error *metadata_parse(struct metadata_parser *parser, const void *bytes,
                                        size_t size);
void metadata_parser_free(struct metadata_parser *parser);

/* Makes text of CTF 1.8 into one packet of a metadata file. */
void metadata_pack(struct buffer *text, const uint8_t uuid[16]);

/* For changing the start of a file's text, which may be in a packet of this machine's order. */
size_t metadata_text_start(const struct buffer *file);
void metadata_grow_first_packet(struct buffer *file, int bytes);
