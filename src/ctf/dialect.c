#include "ctf/dialect.h"

static const struct ctf_dialect *const dialects[] = {&tsdl_dialect};

struct error *metadata_parse(struct metadata_parser *parser, const void *bytes, size_t size)
{
    if (!size)
        return NULL;
    for (size_t i = 0; !parser->dialect && i < COUNT_OF(dialects); i++) {
        if (dialects[i]->recognises(bytes, size))
            parser->dialect = dialects[i];
    }
    if (!parser->dialect)
        return error_remedy(error_new("this is CTF 2, and Sillage reads CTF 1.8"),
                            "Record the trace as CTF 1.8, or read it with babeltrace2 2.1.");
    return parser->dialect->parse(parser, bytes, size);
}

void metadata_parser_free(struct metadata_parser *parser)
{
    if (parser->state)
        parser->dialect->free_state(parser->state);
}
