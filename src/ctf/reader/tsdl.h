/* CTF 1.8's metadata, plain or in packets, read into a schema as it arrives. */
#pragma once

#include "ctf/reader/schema.h"

struct tsdl;

struct tsdl *tsdl_new(struct schema *schema);
void tsdl_free(struct tsdl *tsdl);
DEFINE_CLEANUP(struct tsdl *, tsdl_free)

/* Takes the next bytes of the metadata file, and adds the declarations that they complete. */
MUST_CHECK struct error *tsdl_feed(struct tsdl *tsdl, const void *bytes, size_t size);
/* Whether the bytes so far stop in the middle of a declaration. */
bool tsdl_is_cut_off(const struct tsdl *tsdl);
