/* Verifies a compiled filter and turns it into steps for one event. */
#include "shared/filter/program.h"
#include "shared/filter/runtime.h"

#include <string.h>

#define MAX_PROGRAM_SIZE                    \
    (sizeof(struct filter_program_header) + \
     FILTER_MAX_OPERATIONS * sizeof(struct filter_operation) + FILTER_MAX_TEXT + FILTER_MAX_TERMS)

/* A value that the steps so far leave in a register. */
struct operand {
    uint16_t first_step;
    uint8_t type;    /* enum filter_type */
    bool is_boolean; /* known to be 0 or 1 */
};

/* An && or || whose right side is being linked. */
struct junction {
    uint16_t first_step, branch;
    uint8_t kind, depth;
};

struct linker {
    const struct sillage_description *description;
    struct filter_step *steps;
    size_t step_count;
    size_t strings_offset, strings_size; /* within the output */
    uint32_t context_bits;
    size_t depth, junction_count;
    struct operand operands[FILTER_MAX_DEPTH];
    struct junction junctions[2 * (FILTER_MAX_DEPTH + 1)]; /* one || and one && at each level */
};

size_t filter_linked_size(const void *program, size_t size)
{
    _Static_assert(sizeof(struct filter_step) == 2 * sizeof(struct filter_operation),
                   "room for steps");
    (void)program;
    return size > MAX_PROGRAM_SIZE ? 0 : (2 * size + sizeof(struct filter_step) + 7) / 8 * 8;
}

/* An operation adds one step at most, and the end one more. */
static struct filter_step *add_step(struct linker *linker, enum filter_step_code code)
{
    struct filter_step *step = &linker->steps[linker->step_count++];

    *step = (struct filter_step){.code = code,
                                 .target = linker->depth - 1,
                                 .next = {linker->step_count, linker->step_count}};
    return step;
}

static struct filter_step *push(struct linker *linker, enum filter_step_code code,
                                enum filter_type type)
{
    linker->operands[linker->depth++] = (struct operand){linker->step_count, type, false};
    return add_step(linker, code);
}

static struct filter_step *push_typed(struct linker *linker, enum filter_step_code code,
                                      bool is_text, const struct sillage_field *field)
{
    const bool is_real = field->type == SILLAGE_TYPE_FLOAT;
    struct filter_step *step = push(linker, code,
                                    is_text   ? FILTER_TYPE_TEXT
                                    : is_real ? FILTER_TYPE_REAL
                                              : FILTER_TYPE_INTEGER);

    step->field.type = field->type;
    step->field.size = field->size;
    step->field.shape = field->shape;
    step->field.flags = field->flags;
    step->field.count = field->count;
    return step;
}

static bool link_field(struct linker *linker, const struct filter_operation *operation,
                       const char *name)
{
    const struct sillage_field *field = linker->description->fields;
    size_t slot = 0;

    for (size_t left = linker->description->field_count;; left--, field++, slot++) {
        if (!left)
            return false;
        slot += field->shape == SILLAGE_SHAPE_SEQUENCE;
        if (!strcmp(field->name, name))
            break;
    }

    const bool is_single = field->shape == SILLAGE_SHAPE_SINGLE;
    const bool is_text = is_single ? field->type == SILLAGE_TYPE_STRING
                                   : field->flags & SILLAGE_FIELD_TEXT && field->size == 1;
    const bool is_indexed = operation->flags & FILTER_INDEXED;
    struct filter_step *step;

    if (is_indexed != (!is_single && !is_text) || (!is_text && field->size - 1U >= 8))
        return false;
    if (is_text) {
        step = push_typed(linker, STEP_TEXT, true, field);
    } else if (is_indexed) {
        if (field->shape == SILLAGE_SHAPE_ARRAY && operation->value >= field->count)
            return false;
        step = push_typed(linker, STEP_ELEMENT, false, field);
        step->low = operation->value;
    } else if (field->type == SILLAGE_TYPE_FLOAT || field->flags & SILLAGE_FIELD_BIG_ENDIAN) {
        step = push_typed(linker, STEP_NUMBER, false, field);
    } else {
        step = push(linker, STEP_INTEGER, FILTER_TYPE_INTEGER);
        step->mask = UINT64_MAX;
    }
    step->slot = slot;
    return true;
}

static bool link_context(struct linker *linker, const char *name)
{
    if (!strcmp(name, "cpu_id"))
        return push(linker, STEP_CPU, FILTER_TYPE_INTEGER);
    for (uint32_t kind = CONTEXT_VPID; kind < CONTEXT_KIND_END; kind++) {
        const struct context_type *type = &context_types[kind];
        const bool is_text = type->field.flags & SILLAGE_FIELD_TEXT;

        if (!type->field.name || context_is_stack(kind) || strcmp(type->field.name, name) != 0)
            continue;
        if (kind == CONTEXT_IP)
            return push(linker, STEP_CALLER, FILTER_TYPE_INTEGER);
        push_typed(linker, is_text ? STEP_CACHED_TEXT : STEP_CACHED, is_text, &type->field)->low =
            type->cache_offset;
        linker->context_bits |= context_cache_bit(&(struct context_spec){.kind = kind});
        return true;
    }
    return false;
}

static bool link_app_context(struct linker *linker, uint64_t type, size_t name_offset)
{
    if (type != FILTER_TYPE_INTEGER && type != FILTER_TYPE_REAL && type != FILTER_TYPE_TEXT)
        return false;

    struct filter_step *step = push(linker, STEP_APP, type);
    step->low = name_offset;
    step->span = type;
    return true;
}

static bool link_operand(struct linker *linker, const struct filter_operation *operation)
{
    if (linker->depth == FILTER_MAX_DEPTH || operation->flags & ~FILTER_INDEXED)
        return false;
    if (operation->kind == FILTER_INTEGER || operation->kind == FILTER_REAL) {
        push(linker, STEP_CONSTANT,
             operation->kind == FILTER_REAL ? FILTER_TYPE_REAL : FILTER_TYPE_INTEGER)
            ->low = operation->value;
        return true;
    }
    if (operation->string >= linker->strings_size)
        return false;

    const size_t offset = linker->strings_offset + operation->string;
    const char *string = (const char *)linker->steps + offset;
    switch (operation->kind) {
    case FILTER_STRING:
        push(linker, STEP_LITERAL, filter_literal_type(string))->low = offset;
        return true;
    case FILTER_FIELD:
        return link_field(linker, operation, string);
    case FILTER_CONTEXT:
        return !operation->flags && link_context(linker, string);
    case FILTER_APP_CONTEXT:
        return !operation->flags && link_app_context(linker, operation->value, offset);
    default:
        return false;
    }
}

static void invert_test(struct filter_step *test)
{
    test->low += test->span + 1;
    test->span = UINT64_MAX - 1 - test->span;
}

/* Makes a STEP_INTEGER compare itself with a constant, unless the result is a foregone one. */
static bool make_test(struct filter_step *step, unsigned kind, int64_t constant)
{
    const bool negated = kind == FILTER_NOT_EQUAL || kind == FILTER_GREATER || kind == FILTER_LESS;
    const int64_t low = kind == FILTER_LESS_EQUAL || kind == FILTER_GREATER ? INT64_MIN : constant;
    const int64_t high = kind == FILTER_GREATER_EQUAL || kind == FILTER_LESS ? INT64_MAX : constant;

    if (low == INT64_MIN && high == INT64_MAX)
        return false;
    step->code = step->target ? STEP_INNER_TEST : STEP_TEST;
    step->low = low;
    step->span = (uint64_t)high - low;
    if (negated)
        invert_test(step);
    return true;
}

/* The comparison that gives the same result with its operands swapped. */
static unsigned mirrored(unsigned kind)
{
    if (kind == FILTER_LESS || kind == FILTER_LESS_EQUAL)
        return kind + (FILTER_GREATER - FILTER_LESS);
    if (kind == FILTER_GREATER || kind == FILTER_GREATER_EQUAL)
        return kind - (FILTER_GREATER - FILTER_LESS);
    return kind;
}

/* Tries to do a unary operator within the one step of its operand. */
static bool fuse_unary(struct filter_step *step, unsigned kind, enum filter_type type)
{
    if (step->code == STEP_CONSTANT) {
        struct filter_value value = {.integer = step->low};

        filter_apply(kind, type, &value, type, value);
        step->low = value.integer;
        return true;
    }
    if (kind == FILTER_NOT && (step->code == STEP_TEST || step->code == STEP_INNER_TEST)) {
        invert_test(step);
        return true;
    }
    return kind == FILTER_NOT && step->code == STEP_INTEGER && make_test(step, FILTER_EQUAL, 0);
}

/* Tries to do a binary operator on integers within the first of its operands' two steps. */
static bool fuse_binary(struct filter_step *first, unsigned kind)
{
    const bool swapped = first[0].code == STEP_CONSTANT;
    const struct filter_step *constant = &first[!swapped];
    struct filter_step fused = first[swapped];

    if (constant->code != STEP_CONSTANT || fused.code != STEP_INTEGER)
        return false;
    fused.target = first->target;
    memcpy(fused.next, first->next, sizeof fused.next);
    if (kind == FILTER_BIT_AND)
        fused.mask &= constant->low;
    else if (!filter_is_comparison(kind) ||
             !make_test(&fused, swapped ? mirrored(kind) : kind, constant->low))
        return false;
    *first = fused;
    return true;
}

/* An operator may not reach past the start of the right side of an open && or ||. */
static size_t available_operands(const struct linker *linker)
{
    return linker->depth -
           (linker->junction_count ? linker->junctions[linker->junction_count - 1].depth : 0);
}

static bool link_operator(struct linker *linker, unsigned kind)
{
    const size_t arity = filter_is_unary(kind) ? 1 : 2;

    if (available_operands(linker) < arity)
        return false;
    const enum filter_type right_type = linker->operands[linker->depth - 1].type;
    linker->depth -= arity - 1;
    struct operand *left = &linker->operands[linker->depth - 1];
    const enum filter_type left_type = left->type;
    struct filter_step *first = &linker->steps[left->first_step];

    left->type = filter_result_type(kind, left_type, right_type);
    left->is_boolean = kind == FILTER_NOT || filter_is_comparison(kind);
    if (left->type == FILTER_TYPE_ERROR)
        return false;
    if (linker->step_count - left->first_step == arity &&
        (arity == 1 ? fuse_unary(first, kind, left_type)
                    : left_type == FILTER_TYPE_INTEGER && right_type == FILTER_TYPE_INTEGER &&
                          fuse_binary(first, kind))) {
        linker->step_count = left->first_step + 1;
        return true;
    }
    struct filter_step *step = add_step(linker, STEP_OPERATOR);
    step->operation.kind = kind;
    step->operation.left_type = left_type;
    step->operation.right_type = right_type;
    return true;
}

/* Ends the top operand with a step that gives 0 or 1, which thread_branches() may bypass. */
static struct filter_step *add_truth(struct linker *linker)
{
    struct operand *operand = &linker->operands[linker->depth - 1];
    struct filter_step *first = &linker->steps[operand->first_step];

    if (!available_operands(linker) || operand->type > FILTER_TYPE_REAL)
        return NULL;
    if (linker->step_count - operand->first_step == 1 && first->code == STEP_INTEGER)
        operand->is_boolean = make_test(first, FILTER_NOT_EQUAL, 0);
    struct filter_step *step = add_step(linker, STEP_TRUTH);
    step->operation.left_type = operand->type;
    step->low = operand->is_boolean;
    return step;
}

static bool open_junction(struct linker *linker, unsigned kind)
{
    if (!linker->depth ||
        linker->junction_count == sizeof linker->junctions / sizeof *linker->junctions ||
        !add_truth(linker))
        return false;
    /* The right side is computed only if the left did not decide, so it takes the same register. */
    linker->depth--;
    linker->junctions[linker->junction_count++] = (struct junction){
        linker->operands[linker->depth].first_step, linker->step_count - 1, kind, linker->depth};
    return true;
}

static bool close_junction(struct linker *linker, unsigned kind)
{
    if (!linker->junction_count || available_operands(linker) != 1 || !add_truth(linker))
        return false;
    const struct junction *junction = &linker->junctions[--linker->junction_count];
    linker->steps[junction->branch].next[kind == FILTER_OR] = linker->step_count;
    linker->operands[linker->depth - 1] =
        (struct operand){junction->first_step, FILTER_TYPE_INTEGER, true};
    return junction->kind == kind;
}

static bool link_operation(struct linker *linker, const struct filter_operation *operation)
{
    if (operation->kind == FILTER_AND || operation->kind == FILTER_OR)
        return operation->flags & FILTER_LEFT_DONE ? open_junction(linker, operation->kind)
                                                   : close_junction(linker, operation->kind);
    if (operation->kind >= FILTER_NEGATE)
        return operation->kind < FILTER_AND && link_operator(linker, operation->kind);
    return link_operand(linker, operation);
}

/* The truth of what is already 0 or 1 is only a branch, which the step before can take itself. */
static void thread_branches(struct linker *linker)
{
    for (size_t index = linker->step_count; index--;) {
        for (int truth = 0; truth < 2; truth++) {
            uint16_t *next = &linker->steps[index].next[truth];

            if (*next == linker->step_count)
                *next = STEP_END;
            else if (linker->steps[*next].code == STEP_TRUTH && linker->steps[*next].low)
                *next = linker->steps[*next].next[truth];
        }
    }
}

/* The program may lie in memory that others can write, so each byte of it is read only once. */
bool filter_link(const void *program, size_t size, const struct sillage_description *description,
                 void *linked, uint32_t *context_bits)
{
    struct filter_program_header header;
    struct filter_operation operation;

    if (size < sizeof header || size > MAX_PROGRAM_SIZE)
        return false;
    memcpy(&header, program, sizeof header);
    size -= sizeof header;
    if (header.version != FILTER_PROGRAM_VERSION ||
        header.operation_count > FILTER_MAX_OPERATIONS ||
        header.operation_count > size / sizeof operation)
        return false;

    const char *operations = (const char *)program + sizeof header;
    const size_t operations_size = header.operation_count * sizeof operation;
    struct linker linker = {.description = description,
                            .steps = linked,
                            .strings_offset =
                                (header.operation_count + 1) * sizeof(struct filter_step),
                            .strings_size = size - operations_size};
    char *strings = (char *)linked + linker.strings_offset;

    memcpy(strings, operations + operations_size, linker.strings_size);
    if (linker.strings_size && strings[linker.strings_size - 1])
        return false;
    for (size_t offset = 0; offset < operations_size; offset += sizeof operation) {
        memcpy(&operation, operations + offset, sizeof operation);
        if (!link_operation(&linker, &operation))
            return false;
    }
    if (linker.depth != 1 || linker.junction_count || !add_truth(&linker))
        return false;
    thread_branches(&linker);
    *context_bits |= linker.context_bits;
    return true;
}
