/* TSDL, the dialect of CTF 1.8: its top-level blocks. */
#include "ctf/dialect.h"
#include "ctf/tsdl/types.h"

#include <search.h>

struct tsdl {
    struct schema *schema;
    struct tsdl_parser parser;
    unsigned line; /* on which the text that is left starts */
};

/* What a block at the top level sets. It joins the schema only once it is whole. */
struct tsdl_block {
    VECTOR(struct env_entry) values;
    VECTOR(struct member) types;
    enum byte_order byte_order;
};

static const struct env_entry *block_value(const struct tsdl_block *block, const char *name)
{
    VECTOR_FOR_EACH(value, &block->values) {
        if (strcmp(value->name, name) == 0)
            return value;
    }
    return NULL;
}

static const char *block_text(const struct tsdl_block *block, const char *name)
{
    const struct env_entry *value = block_value(block, name);

    return value ? value->text : NULL;
}

static int64_t block_number(struct tsdl *tsdl, const struct tsdl_block *block, const char *name,
                            int64_t absent)
{
    const struct env_entry *value = block_value(block, name);

    if (value && value->text)
        lexer_fail(&tsdl->parser.lexer, "`%s` must be a number", name);
    return value ? value->integer : absent;
}

static const struct type *block_type(struct tsdl *tsdl, const struct tsdl_block *block,
                                     const char *name)
{
    VECTOR_FOR_EACH(member, &block->types) {
        if (strcmp(member->name, name) != 0)
            continue;
        if (member->type->kind != TYPE_STRUCT)
            lexer_fail(&tsdl->parser.lexer, "`%s` must be a struct", name);
        return member->type;
    }
    return NULL;
}

static void add_trace(struct tsdl *tsdl, const struct tsdl_block *block)
{
    struct schema *schema = tsdl->schema;

    if (schema->byte_order != ORDER_OF_TRACE)
        lexer_fail(&tsdl->parser.lexer, "the trace is declared twice");
    if (block->byte_order == ORDER_OF_TRACE)
        lexer_fail(&tsdl->parser.lexer, "the trace has no byte_order");
    schema->byte_order = block->byte_order;
    schema->uuid = block_text(block, "uuid");
    schema->packet_header = block_type(tsdl, block, "packet.header");
}

static void add_env(struct tsdl *tsdl, const struct tsdl_block *block)
{
    VECTOR_FOR_EACH(value, &block->values)
        *VECTOR_ADD(&tsdl->schema->env) = *value;
}

static void add_clock(struct tsdl *tsdl, const struct tsdl_block *block)
{
    struct clock clock = {
        .name = block_text(block, "name") ?: "",
        .uuid = block_text(block, "uuid"),
        .description = block_text(block, "description"),
        .frequency = block_number(tsdl, block, "freq", 1000000000),
        .offset_seconds = block_number(tsdl, block, "offset_s", 0),
        .offset_cycles = block_number(tsdl, block, "offset", 0),
    };

    if ((int64_t)clock.frequency <= 0)
        lexer_fail(&tsdl->parser.lexer, "a clock's frequency must be above zero");
    *VECTOR_ADD(&tsdl->schema->clocks) = clock;
}

static void add_stream(struct tsdl *tsdl, const struct tsdl_block *block)
{
    *VECTOR_ADD(&tsdl->schema->streams) = (struct stream_declaration){
        .id = block_number(tsdl, block, "id", 0),
        .packet_context = block_type(tsdl, block, "packet.context"),
        .event_header = block_type(tsdl, block, "event.header"),
        .event_context = block_type(tsdl, block, "event.context"),
    };
}

static void add_event(struct tsdl *tsdl, const struct tsdl_block *block)
{
    const struct env_entry *level = block_value(block, "loglevel");

    if (!block_text(block, "name"))
        lexer_fail(&tsdl->parser.lexer, "an event has no name");
    *VECTOR_ADD(&tsdl->schema->events) = (struct event_declaration){
        .name = block_text(block, "name"),
        .model_uri = block_text(block, "model.emf.uri"),
        .id = block_number(tsdl, block, "id", 0),
        .stream_id = block_number(tsdl, block, "stream_id", 0),
        .has_stream_id = block_value(block, "stream_id"),
        .level = level && !level->text ? (int)level->integer : -1,
        .context = block_type(tsdl, block, "context"),
        .payload = block_type(tsdl, block, "fields"),
    };
}

static const struct block_kind {
    const char *keyword;
    void (*add)(struct tsdl *tsdl, const struct tsdl_block *block);
} block_kinds[] = {
    {"event", add_event}, {"stream", add_stream}, {"trace", add_trace},
    {"env", add_env},     {"clock", add_clock},   {"callsite", NULL},
};

static bool sees_compound(const struct lexer *lexer)
{
    return lexer_sees(lexer, "struct") || lexer_sees(lexer, "variant") || lexer_sees(lexer, "enum");
}

static void parse_setting(struct tsdl_parser *parser, const struct block_kind *kind,
                          struct tsdl_block *block)
{
    struct lexer *lexer = &parser->lexer;
    const char *name = lexer_take_path(lexer);

    if (lexer_accept(lexer, ":=")) {
        *VECTOR_ADD(&block->types) = (struct member){name, .type = tsdl_type(parser)};
        return;
    }
    lexer_expect(lexer, "=");
    if (kind->add == add_trace && strcmp(name, "byte_order") == 0) {
        block->byte_order = tsdl_byte_order(parser);
    } else {
        struct env_entry value = tsdl_value(parser);

        value.name = name;
        *VECTOR_ADD(&block->values) = value;
    }
}

static void parse_block(struct tsdl *tsdl, const struct block_kind *kind)
{
    struct tsdl_parser *parser = &tsdl->parser;
    struct lexer *lexer = &parser->lexer;
    struct tsdl_block block = {0};

    tsdl_open_block(parser);
    while (tsdl_block_continues(parser)) {
        if (sees_compound(lexer))
            tsdl_type(parser);
        else if (!tsdl_accept_alias(parser))
            parse_setting(parser, kind, &block);
        lexer_expect(lexer, ";");
    }
    if (lexer_sees(lexer, ";") && kind->add) {
        kind->add(tsdl, &block);
        lexer->ran_out = false;
    }
    VECTOR_FREE(&block.values);
    VECTOR_FREE(&block.types);
}

/* Stops at the declaration's semicolon. */
static void parse_declaration(struct tsdl *tsdl)
{
    struct lexer *lexer = &tsdl->parser.lexer;

    for (size_t i = 0; i < COUNT_OF(block_kinds); i++) {
        if (lexer_accept(lexer, block_kinds[i].keyword)) {
            parse_block(tsdl, &block_kinds[i]);
            return;
        }
    }
    if (sees_compound(lexer)) {
        while (sees_compound(lexer))
            tsdl_type(&tsdl->parser);
    } else if (!tsdl_accept_alias(&tsdl->parser)) {
        lexer_fail_expecting(lexer, "a CTF declaration");
    }
}

static struct error *parse(struct metadata_parser *parser, size_t *taken)
{
    struct tsdl *tsdl = parser->state;

    if (!tsdl) {
        parser->state = tsdl = NEW(struct tsdl);
        *tsdl = (struct tsdl){.schema = parser->schema, .line = 1};
    }

    struct lexer *lexer = &tsdl->parser.lexer;
    const char *parsed = parser->text.data;
    *lexer = (struct lexer){.at = parsed,
                            .end = parsed + parser->text.size,
                            .line = tsdl->line,
                            .pool = &tsdl->schema->pool};
    for (lexer_advance(lexer); lexer->token.kind != TOKEN_END; lexer_expect(lexer, ";")) {
        parse_declaration(tsdl);
        if (lexer_sees(lexer, ";")) {
            parsed = lexer->at;
            tsdl->line = lexer->line;
        }
    }
    if (lexer->error && !lexer->ran_out)
        return TAKE(lexer->error);
    parser->is_cut_off = lexer->error;
    error_free(TAKE(lexer->error));
    *taken = parsed - parser->text.data;
    return NULL;
}

static void free_state(void *state)
{
    struct tsdl *tsdl = state;

    tdestroy(tsdl->parser.names[0], leave_to_pool);
    free(tsdl);
}

const struct ctf_dialect tsdl_dialect = {parse, free_state};
