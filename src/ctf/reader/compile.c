#include "ctf/reader/compile.h"

enum {
    MOST_COMPARISONS = 1 << 27,
};

/* The compounds around the field that is being compiled, innermost first. */
struct enclosure {
    struct field *field;
    const struct enclosure *outer;
    enum root root;
};

static __attribute__((format(printf, 2, 3))) void fail(struct compiler *compiler,
                                                       const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *cause = vformat_string(format, arguments);
    va_end(arguments);
    if (!compiler->error)
        compiler->error = error_new("%s", cause);
}

static void charge(struct compiler *compiler, uint64_t fields, uint64_t comparisons)
{
    if ((compiler->costs->fields += fields) > MOST_FIELDS)
        fail(compiler, "the trace has more than %d fields", MOST_FIELDS);
    if ((compiler->costs->comparisons += comparisons) > MOST_COMPARISONS)
        fail(compiler, "the trace's lengths and tags take too long to look up");
}

static size_t emit(struct compiler *compiler, struct decode_step step)
{
    step.jump = 1;
    *VECTOR_ADD(&compiler->steps) = step;
    return compiler->steps.count - 1;
}

/* Only members that are compiled are counted, so a path cannot lead to a later field. */
static struct field *follow_path(struct compiler *compiler, struct field *field,
                                 const struct field_path *path)
{
    for (const char *const *name = path->names; field && *name; name++) {
        const size_t cost = 1 + strlen(*name) / 16;
        struct field *found = NULL;

        for (size_t i = field->member_count; i-- && !found && !compiler->error;) {
            charge(compiler, 0, cost);
            if (strcmp(field->members[i].name, *name) == 0)
                found = (struct field *)&field->members[i];
        }
        field = found;
    }
    return field;
}

static struct field *find_reference(struct compiler *compiler, const struct enclosure *around,
                                    const struct field_path *path)
{
    struct field **roots = compiler->layout->roots, *found = NULL;

    if (path->root != ROOT_COUNT)
        return follow_path(compiler, roots[path->root], path);
    for (const struct enclosure *outer = around; outer && !found; outer = outer->outer) {
        if (outer->field->kind == FIELD_STRUCT)
            found = follow_path(compiler, outer->field, path);
        if (found && !found->slot_count)
            found = NULL;
    }
    for (int root = (int)around->root - 1; root >= 0 && !found; root--)
        found = follow_path(compiler, roots[root], path);
    return found;
}

static const struct field *find_integer(struct compiler *compiler, const struct enclosure *around,
                                        const struct field_path *path)
{
    struct field *found = find_reference(compiler, around, path);

    if (!found || found->kind != FIELD_INTEGER || !found->slot_count) {
        fail(compiler, "`%s` is not an integer that comes before its use", path->text);
        return NULL;
    }
    found->is_internal = false;
    return found;
}

static void use_clock(struct compiler *compiler, const char *name)
{
    const struct schema *schema = compiler->schema;
    struct decode_layout *layout = compiler->layout;

    if (layout->has_clock)
        return;
    layout->has_clock = true;
    layout->clock = (struct clock){.frequency = 1000000000};
    charge(compiler, 0, schema->clocks.count);
    VECTOR_FOR_EACH(clock, &schema->clocks) {
        if (name ? strcmp(clock->name, name) == 0 : schema->clocks.count == 1) {
            layout->clock = *clock;
            return;
        }
    }
    if (name)
        fail(compiler, "the clock `%s` is not declared", name);
    else if (schema->clocks.count)
        fail(compiler, "a timestamp does not say which of the clocks it reads");
}

static bool is_in_place(enum field_role role, const struct enclosure *around)
{
    if (role >= ROLE_EVENT_ID)
        return around->root == ROOT_EVENT_HEADER;
    return !around->outer &&
           around->root == (role >= ROLE_PACKET_BITS ? ROOT_PACKET_CONTEXT : ROOT_PACKET_HEADER);
}

static void compile_role(struct compiler *compiler, const struct type *type, struct field *field)
{
    if (field->role == ROLE_EVENT_ID)
        emit(compiler, (struct decode_step){.code = STEP_EVENT_ID});
    if (field->role == ROLE_PACKET_END) {
        use_clock(compiler, type->clock);
    } else if (type->clock || field->role == ROLE_TIMESTAMP || field->role == ROLE_PACKET_BEGIN) {
        use_clock(compiler, type->clock);
        field->is_internal = true;
        emit(compiler,
             (struct decode_step){.code = STEP_CLOCK, .mask = UINT64_MAX >> (64 - type->bits)});
    }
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

    bool is_plain = type->alignment >= 8 && !field->is_big_endian;
    emit(compiler, (struct decode_step){.code = is_plain ? STEP_WHOLE_BYTES : STEP_INTEGER,
                                        .bits = type->bits,
                                        .is_signed = type->is_signed,
                                        .is_big_endian = field->is_big_endian,
                                        .alignment_mask = type->alignment - 1,
                                        .slot = field->slot,
                                        .mask = UINT64_MAX >> (64 - type->bits)});
    if (type->kind == TYPE_REAL && type->bits == 32)
        emit(compiler, (struct decode_step){.code = STEP_FLOAT, .slot = field->slot});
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
    if (declared->type->kind == TYPE_INTEGER && is_in_place(declared->role, inside))
        member->role = declared->role;
    compile_field(compiler, inside, declared->type, member);
}

static void set_length(struct compiler *compiler, const struct enclosure *around,
                       const struct field_path *path, struct decode_step *step)
{
    if (path->env_name) {
        charge(compiler, 0, compiler->schema->env.count);
        VECTOR_FOR_EACH(entry, &compiler->schema->env) {
            if (!entry->text && strcmp(entry->name, path->env_name) == 0) {
                step->length = entry->integer;
                return;
            }
        }
    }

    const struct field *length = find_integer(compiler, around, path);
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
        element->bits % element->alignment == 0)
        step.code = element->is_character && element->bits == 8 ? STEP_CHARACTERS : STEP_PACKED;

    size_t at = emit(compiler, step);
    if (step.code == STEP_CHARACTERS) {
        field->kind = FIELD_TEXT;
        return;
    }
    compile_member(compiler, inside, type);
    if (step.code == STEP_PACKED) {
        field->is_packed = true;
        compiler->steps.count = at + 1;
        return;
    }
    emit(compiler, (struct decode_step){.code = STEP_END});
    compiler->steps.items[at].count = field->members->slot_count;
    compiler->steps.items[at].jump = compiler->steps.count - at;
    field->is_internal = field->members->is_internal;
}

static const struct label *find_label(struct compiler *compiler, const struct field *tag,
                                      const struct member *option)
{
    const struct label *inexact = NULL;

    charge(compiler, 0, tag->label_count * (1 + strlen(option->label) / 16));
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
    if (!type->reference) {
        fail(compiler, "the variant `%s` has no tag", inside->field->name);
        return;
    }

    const struct field *tag = find_integer(compiler, inside, type->reference);
    size_t at =
        emit(compiler, (struct decode_step){.code = STEP_VARIANT, .slot = inside->field->slot});
    for (size_t i = 0; i < type->member_count && !compiler->error; i++) {
        const struct label *label = find_label(compiler, tag, &type->members[i]);

        for (size_t j = 0; label && j < label->range_count; j++) {
            struct label_range range = label->ranges[j];

            charge(compiler, 1, 0);
            *VECTOR_ADD(&choices) = (struct choice){range.first, range.last - range.first, i,
                                                    compiler->steps.count - at};
        }
        compile_member(compiler, inside, type);
        *VECTOR_ADD(&exits) = emit(compiler, (struct decode_step){.code = STEP_JUMP});
    }
    if (!choices.count)
        fail(compiler, "no label of `%s` names an option of its variant", type->reference->text);
    VECTOR_FOR_EACH(exit, &exits)
        compiler->steps.items[*exit].jump = compiler->steps.count - *exit;
    compiler->steps.items[at].source = tag ? tag->slot : 0;
    compiler->steps.items[at].choices = pool_adopt(&compiler->schema->pool, choices.items);
    compiler->steps.items[at].count = choices.count;
    VECTOR_FREE(&exits);
}

void hide_if_all_internal(struct field *compound)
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
        emit(compiler,
             (struct decode_step){.code = STEP_ALIGN, .alignment_mask = type->alignment - 1});
    for (size_t i = 0; i < type->member_count && !compiler->error; i++)
        compile_member(compiler, inside, type);
    hide_if_all_internal(field);
}

static void compile_field(struct compiler *compiler, const struct enclosure *around,
                          const struct type *type, struct field *field)
{
    struct enclosure inside = {field, around->field ? around : NULL, around->root};

    charge(compiler, 1, 0);
    field->slot = compiler->layout->slot_count++;
    switch (type->kind) {
    case TYPE_INTEGER:
        compile_number(compiler, type, field);
        compile_role(compiler, type, field);
        break;
    case TYPE_REAL:
        compile_number(compiler, type, field);
        break;
    case TYPE_STRING:
        field->kind = FIELD_TEXT;
        emit(compiler,
             (struct decode_step){.code = STEP_STRING, .alignment_mask = 7, .slot = field->slot});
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
    charge(compiler, count, 0);
    for (size_t i = 0; i < count; i++)
        *VECTOR_ADD(&compiler->steps) = steps[i];
}

const struct decode_step *compile_finish(struct compiler *compiler)
{
    struct decode_step *steps;

    emit(compiler, (struct decode_step){.code = STEP_END});
    steps = pool_adopt(&compiler->schema->pool, TAKE(compiler->steps.items));
    VECTOR_FREE(&compiler->steps);
    return steps;
}
