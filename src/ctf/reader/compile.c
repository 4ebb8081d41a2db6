#include "ctf/reader/compiler.h"

#include "ctf/packet.h"

enum {
    MOST_COMPARISONS = 1 << 27,
};

void compile_fail(struct compiler *compiler, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *cause = vformat_string(format, arguments);
    va_end(arguments);
    if (!compiler->error)
        compiler->error = error_new("%s", cause);
}

void compile_charge(struct compiler *compiler, uint64_t fields, uint64_t comparisons)
{
    if ((compiler->costs->fields += fields) > MOST_FIELDS)
        compile_fail(compiler, "the trace has more than %d fields", MOST_FIELDS);
    if ((compiler->costs->comparisons += comparisons) > MOST_COMPARISONS)
        compile_fail(compiler, "the trace's lengths and tags take too long to look up");
}

size_t compile_emit(struct compiler *compiler, struct decode_step step)
{
    step.jump = 1;
    *VECTOR_ADD(&compiler->steps) = step;
    return compiler->steps.count - 1;
}

void compile_use_clock(struct compiler *compiler, const char *name)
{
    const struct schema *schema = compiler->schema;
    struct decode_layout *layout = compiler->layout;

    if (layout->has_clock)
        return;
    layout->has_clock = true;
    layout->clock = (struct clock){.frequency = 1000000000};
    compile_charge(compiler, 0, schema->clocks.count);
    VECTOR_FOR_EACH(clock, &schema->clocks) {
        if (name ? strcmp(clock->name, name) == 0 : schema->clocks.count == 1) {
            layout->clock = *clock;
            return;
        }
    }
    if (name)
        compile_fail(compiler, "the clock `%s` is not declared", name);
    else if (schema->clocks.count)
        compile_fail(compiler, "a timestamp does not say which of the clocks it reads");
}

/* TSDL's roles come from names, so those of a packet count only directly in its own structs. */
static uint32_t roles_of(const struct member *member, const struct enclosure *inside)
{
    const bool counts = member->role >= ROLE_EVENT_ID || (member->role && !inside->outer);
    uint32_t roles = member->type->roles | counts << member->role;

    for (enum field_role role = ROLE_MAGIC; roles >> role; role++)
        roles &= root_of_role(role) == inside->root ? UINT32_MAX : ~(1U << role);
    return member->type->kind == TYPE_INTEGER ? roles : 0;
}

static void compile_roles(struct compiler *compiler, const struct type *type, struct field *field,
                          uint32_t roles)
{
    const uint32_t clock_roles = 1 << ROLE_TIMESTAMP | 1 << ROLE_PACKET_BEGIN;

    for (enum field_role role = ROLE_MAGIC; roles >> role; role++) {
        if (!(roles >> role & 1))
            continue;
        field->role = role;
        if (role >= PACKET_ROLE_COUNT)
            continue;

        /* Of several with one role, the last that is decoded counts. */
        struct field **first = &compiler->layout->by_role[role];
        if (*first)
            compile_emit(compiler, (struct decode_step){.code = STEP_COPY,
                                                        .slot = (*first)->slot,
                                                        .source = field->slot});
        *first = *first ?: field;
        field->is_internal = true;
    }
    if (roles & 1 << ROLE_EVENT_ID)
        compile_emit(compiler, (struct decode_step){.code = STEP_EVENT_ID});
    if (roles & (clock_roles | 1 << ROLE_PACKET_END) || type->clock)
        compile_use_clock(compiler, type->clock);
    if (roles & clock_roles || (type->clock && field->role != ROLE_PACKET_END)) {
        field->is_internal = true;
        compile_emit(compiler, (struct decode_step){.code = type->is_variable ? STEP_VARIABLE_CLOCK
                                                                              : STEP_CLOCK,
                                                    .slot = field->slot,
                                                    .mask = UINT64_MAX >> (64 - type->bits)});
    }
}

static enum decode_step_code number_code(const struct type *type, const struct field *field)
{
    if (type->is_variable)
        return STEP_VARIABLE;
    if (type->kind == TYPE_REAL && type->bits != 32 && type->bits != 64)
        return STEP_ODD_REAL;
    return type->alignment >= 8 && !field->is_big_endian ? STEP_WHOLE_BYTES : STEP_INTEGER;
}

static void compile_number(struct compiler *compiler, const struct type *type, struct field *field)
{
    field->kind = type->kind == TYPE_REAL ? FIELD_REAL : FIELD_INTEGER;
    field->bits = type->bits;
    field->base = type->base;
    field->is_signed = type->is_signed;
    field->is_big_endian = (type->byte_order ?: compiler->schema->byte_order) == ORDER_BIG;
    field->labels = type->labels;
    field->label_count = type->label_count;
    field->labels_name_bits = type->labels_name_bits;

    struct decode_step step = {.code = number_code(type, field),
                               .bits = type->bits,
                               .is_signed = type->is_signed,
                               .is_big_endian = field->is_big_endian,
                               .alignment_mask = type->alignment - 1,
                               .slot = field->slot,
                               .count = type->reverses_bits,
                               .mask =
                                   type->bits < 64 ? (UINT64_C(1) << type->bits) - 1 : UINT64_MAX};
    compile_emit(compiler, step);
    if (type->reverses_bits && step.code != STEP_ODD_REAL) {
        step.code = STEP_REVERSE;
        step.alignment_mask = 0;
        compile_emit(compiler, step);
    }
    if (type->kind == TYPE_REAL && type->bits == 32)
        compile_emit(compiler, (struct decode_step){.code = STEP_FLOAT, .slot = field->slot});
}

static void compile_field(struct compiler *compiler, const struct enclosure *around,
                          const struct type *type, struct field *field);

/* `inside->field` is the compound; its members are compiled in order. */
static void compile_member(struct compiler *compiler, const struct enclosure *inside,
                           const struct type *type)
{
    struct field *field = inside->field;
    size_t index = field->member_count++;

    if (!index)
        field->members =
            pool_adopt(&compiler->schema->pool, allocate(type->member_count, sizeof(struct field)));

    struct field *member = (struct field *)&field->members[index];
    const struct member *declared = &type->members[index];
    member->name = declared->name;
    compile_field(compiler, inside, declared->type, member);
    compile_roles(compiler, declared->type, member, roles_of(declared, inside));
    if (inside->root == ROOT_PACKET_CONTEXT && strcmp(member->name, CTF_LANE_FIELD) == 0)
        member->is_internal = true;
}

static void set_length(struct compiler *compiler, const struct enclosure *around,
                       const struct field_path *path, struct decode_step *step)
{
    if (path->env_name) {
        compile_charge(compiler, 0, compiler->schema->env.count);
        VECTOR_FOR_EACH(entry, &compiler->schema->env) {
            if (!entry->text && strcmp(entry->name, path->env_name) == 0) {
                step->length = entry->integer;
                return;
            }
        }
    }

    const struct field *length = compile_locate(compiler, around, path);
    step->source = length ? length->slot : 0;
}

static void compile_array(struct compiler *compiler, const struct enclosure *inside,
                          const struct type *type)
{
    struct field *field = inside->field;
    const struct type *element = type->members->type;
    struct decode_step step = {.code = STEP_ARRAY,
                               .bits = element->bits,
                               .alignment_mask = type->alignment - 1,
                               .slot = field->slot,
                               .length = type->length};

    field->kind = FIELD_ARRAY;
    if (type->reference)
        set_length(compiler, inside, type->reference, &step);
    if (element->kind == TYPE_INTEGER && !element->clock && element->alignment >= 8 &&
        element->bits % element->alignment == 0 && !element->is_variable &&
        !element->reverses_bits && !element->roles)
        step.code = element->is_character && element->bits == 8 ? STEP_CHARACTERS : STEP_PACKED;
    if (type->encoding) {
        step.code = STEP_WIDE_CHARACTERS;
        step.count = type->encoding;
    }

    size_t at = compile_emit(compiler, step);
    if (step.code == STEP_CHARACTERS || step.code == STEP_WIDE_CHARACTERS) {
        field->kind = FIELD_TEXT;
        return;
    }
    compile_member(compiler, inside, type);
    if (step.code == STEP_PACKED) {
        field->is_packed = true;
        compiler->steps.count = at + 1;
        return;
    }
    compile_emit(compiler, (struct decode_step){.code = STEP_END});
    compiler->steps.items[at].count = field->members->slot_count;
    compiler->steps.items[at].jump = compiler->steps.count - at;
    field->is_internal = field->members->is_internal;
}

static const struct label *find_label(struct compiler *compiler, const struct field *tag,
                                      const struct member *option)
{
    const struct label *inexact = NULL;

    if (option->selection)
        return option->selection;
    compile_charge(compiler, 0, tag->label_count * (1 + strlen(option->label) / 16));
    for (size_t i = 0; i < tag->label_count; i++) {
        if (strcmp(tag->labels[i].name, option->label) == 0)
            return &tag->labels[i];
        if (strcmp(tag->labels[i].name, option->name) == 0)
            inexact = &tag->labels[i];
    }
    return inexact;
}

static void compile_variant(struct compiler *compiler, const struct enclosure *inside,
                            const struct type *type)
{
    VECTOR(struct choice) choices = {0};
    VECTOR(size_t) exits = {0};

    inside->field->kind = FIELD_VARIANT;
    inside->field->is_optional = type->is_optional;
    if (!type->reference) {
        compile_fail(compiler, "the variant `%s` has no tag", inside->field->name);
        return;
    }

    const struct field *tag = compile_locate(compiler, inside, type->reference);
    size_t at = compile_emit(
        compiler, (struct decode_step){.code = STEP_VARIANT, .slot = inside->field->slot});
    for (size_t i = 0; i < type->member_count && !compiler->error; i++) {
        const struct label *label = find_label(compiler, tag, &type->members[i]);

        for (size_t j = 0; label && j < label->range_count; j++) {
            struct label_range range = label->ranges[j];

            compile_charge(compiler, 1, 0);
            *VECTOR_ADD(&choices) = (struct choice){range.first, range.last - range.first, i,
                                                    compiler->steps.count - at};
        }
        compile_member(compiler, inside, type);
        *VECTOR_ADD(&exits) = compile_emit(compiler, (struct decode_step){.code = STEP_JUMP});
    }
    if (!choices.count)
        compile_fail(compiler, "no label of `%s` names an option of its variant",
                     type->reference->text);
    VECTOR_FOR_EACH(exit, &exits)
        compiler->steps.items[*exit].jump = compiler->steps.count - *exit;
    compiler->steps.items[at].source = tag ? tag->slot : 0;
    compiler->steps.items[at].choices = pool_adopt(&compiler->schema->pool, choices.items);
    compiler->steps.items[at].count = choices.count;
    VECTOR_FREE(&exits);
}

static void hide_if_all_internal(struct field *compound)
{
    compound->is_internal = compound->member_count;
    for (size_t i = 0; i < compound->member_count; i++)
        compound->is_internal &= compound->members[i].is_internal;
}

static void compile_struct(struct compiler *compiler, const struct enclosure *inside,
                           const struct type *type)
{
    struct field *field = inside->field;

    field->kind = FIELD_STRUCT;
    if (type->alignment > (type->member_count ? type->members->type->alignment : 1))
        compile_emit(compiler, (struct decode_step){.code = STEP_ALIGN,
                                                    .alignment_mask = type->alignment - 1});
    for (size_t i = 0; i < type->member_count && !compiler->error; i++)
        compile_member(compiler, inside, type);
    hide_if_all_internal(field);
}

static void compile_field(struct compiler *compiler, const struct enclosure *around,
                          const struct type *type, struct field *field)
{
    struct enclosure inside = {field, around->field ? around : NULL, around->root};

    compile_charge(compiler, 1, 0);
    field->slot = compiler->layout->slot_count++;
    switch (type->kind) {
    case TYPE_INTEGER:
    case TYPE_REAL:
        compile_number(compiler, type, field);
        break;
    case TYPE_STRING:
        field->kind = FIELD_TEXT;
        compile_emit(compiler,
                     (struct decode_step){.code = type->encoding ? STEP_WIDE_STRING : STEP_STRING,
                                          .alignment_mask = 7,
                                          .slot = field->slot,
                                          .count = type->encoding});
        break;
    case TYPE_ARRAY:
        compile_array(compiler, &inside, type);
        break;
    case TYPE_STRUCT:
        compile_struct(compiler, &inside, type);
        break;
    case TYPE_VARIANT:
        compile_variant(compiler, &inside, type);
        break;
    }
    field->slot_count = compiler->layout->slot_count - field->slot;
}

void compile_root(struct compiler *compiler, enum root root, const struct type *type)
{
    if (!type || compiler->error)
        return;

    struct field *field = POOL_NEW(&compiler->schema->pool, struct field);
    field->name = "";
    compiler->layout->roots[root] = field;
    compile_field(compiler, &(struct enclosure){.root = root}, type, field);
}

void compile_again(struct compiler *compiler, const struct decode_step *steps, size_t count)
{
    compile_charge(compiler, count, 0);
    for (size_t i = 0; i < count; i++)
        *VECTOR_ADD(&compiler->steps) = steps[i];
}

const struct decode_step *compile_finish(struct compiler *compiler)
{
    struct decode_step *steps;

    compile_emit(compiler, (struct decode_step){.code = STEP_END});
    steps = pool_adopt(&compiler->schema->pool, TAKE(compiler->steps.items));
    VECTOR_FREE(&compiler->steps);
    return steps;
}
