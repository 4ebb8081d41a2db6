#include "sources/kernel/condition.h"

#include <ctype.h>
#include <inttypes.h>

/* The kernel has no constants to stand alone. */
#define ALWAYS "common_pid >= 0"
#define NEVER "common_pid < 0"
#define LONGEST_STRING 255

struct translation {
    const char *text;
    const struct kernel_layout *layout;
    struct buffer *out;
    const struct filter_node **absent;
};

#define THREAD_FIELD(trace_name, kernel)                                       \
    {                                                                          \
        .shown = {.name = trace_name, .type = SILLAGE_TYPE_SIGNED, .size = 4}, \
        .kernel_name = kernel, .size = 4, .is_signed = true                    \
    }

static const struct layout_field known_contexts[] = {
    THREAD_FIELD("tid", "common_pid"),
    THREAD_FIELD("cpu_id", "CPU"),
    {.shown = {.name = "procname", .type = SILLAGE_TYPE_STRING}, .kernel_name = "COMM"},
};

static struct error *refuse(const struct translation *work, const struct filter_node *node,
                            const char *what)
{
    return error_remedy(
        filter_error(work->text, node->position, node->length, "The kernel cannot filter on %s",
                     what),
        "It compares a field, $ctx.tid, $ctx.procname or $ctx.cpu_id with a constant, tests bits "
        "with &, and joins those with &&, || and !. `sillage view --filter` takes any filter.");
}

static bool is_name(const struct filter_node *node)
{
    return node->kind >= FILTER_FIELD && node->kind <= FILTER_APP_CONTEXT;
}

static bool fold(const struct filter_node *node, int64_t *result)
{
    struct filter_value left = {.integer = node->integer}, right = {0};

    if (node->kind != FILTER_INTEGER &&
        (node->kind < FILTER_NEGATE || node->kind >= FILTER_AND ||
         !fold(node->left, &left.integer) || (node->right && !fold(node->right, &right.integer)) ||
         !filter_apply(node->kind, FILTER_TYPE_INTEGER, &left, FILTER_TYPE_INTEGER, right)))
        return false;
    *result = left.integer;
    return true;
}

/* Leaves `*field` NULL if the event has none of that name and sort. */
static struct error *resolve(const struct translation *work, const struct filter_node *name,
                             bool text, const struct layout_field **field)
{
    const struct layout_field *found = NULL;

    if (name->selectors.count)
        return refuse(work, name, "a part of a field");
    if (name->kind == FILTER_FIELD)
        found = layout_find(work->layout, name->text);
    for (size_t at = 0; name->kind == FILTER_CONTEXT && at < COUNT_OF(known_contexts); at++)
        if (strcmp(known_contexts[at].shown.name, name->text) == 0)
            found = &known_contexts[at];
    if (!found && name->kind != FILTER_FIELD)
        return refuse(work, name, "this context");
    if (found && text && layout_field_lacks_path(found))
        return refuse(work, name, "a path unless it has event probes (Linux 5.15)");

    const struct sillage_field *shown = found ? &found->shown : NULL;
    const bool is_text =
        shown && (shown->type == SILLAGE_TYPE_STRING || shown->flags & SILLAGE_FIELD_TEXT);

    if (shown && is_text == text && (text || shown->shape == SILLAGE_SHAPE_SINGLE))
        *field = found;
    else
        *work->absent = name;
    return NULL;
}

static bool holds(enum filter_kind kind, int64_t left, int64_t right)
{
    return filter_compare(kind, FILTER_TYPE_INTEGER, (struct filter_value){.integer = left},
                          FILTER_TYPE_INTEGER, (struct filter_value){.integer = right});
}

static const char *verdict(bool truth)
{
    return truth ? ALWAYS : NEVER;
}

/* For a number that has a sign in traces and none in the kernel. */
static void compare_unsigned_store(struct buffer *out, const struct layout_field *field,
                                   enum filter_kind kind, int64_t value)
{
    const char *name = field->kernel_name, *spelling = filter_spelling(kind);
    const uint64_t sign = UINT64_C(1) << (8 * field->shown.size - 1), all = sign | (sign - 1);

    buffer_printf(out, "((%s & %#" PRIx64 ") && (", name, sign);
    if (value >= 0)
        buffer_append_string(out, verdict(holds(kind, -1, value)));
    else /* A register may or may not extend a narrow argument's sign. */
        buffer_printf(out,
                      "(%s <= %#" PRIx64 " && %s %s %#" PRIx64 ") || "
                      "(%s > %#" PRIx64 " && %s %s %#" PRIx64 ")",
                      name, all, name, spelling, value & all, name, all, name, spelling, value);
    buffer_printf(out, ")) || (!(%s & %#" PRIx64 ") && ", name, sign);
    if (value >= 0)
        buffer_printf(out, "%s %s %" PRId64 ")", name, spelling, value);
    else
        buffer_printf(out, "%s)", verdict(holds(kind, 0, value)));
}

static void compare_number(struct buffer *out, const struct layout_field *field,
                           enum filter_kind kind, int64_t value)
{
    const char *name = field->kernel_name;
    const bool is_signed = field->shown.type == SILLAGE_TYPE_SIGNED || field->shown.size == 8;
    const int64_t highest = UINT64_MAX >> (64 - 8 * field->shown.size + is_signed);
    const int64_t lowest = is_signed ? -highest - 1 : 0;
    const int64_t base = field->treatment == TREAT_PRIORITY ? PRIORITY_BASE : 0;

    /* The kernel would cut the constant down to the field's size. */
    if (value < lowest || value > highest - base) {
        buffer_append_string(out, verdict(holds(kind, 0, value)));
        return;
    }
    if (field->treatment == TREAT_TASK_STATE)
        buffer_printf(out, holds(kind, 0, value) ? "%s == %d || " : "%s != %d && ", name,
                      TASK_PREEMPTED);
    if (is_signed && !field->is_signed && (value < 0 || !filter_is_equality(kind)))
        compare_unsigned_store(out, field, kind, value);
    else
        buffer_printf(out, "%s %s %" PRId64, name, filter_spelling(kind), value + base);
}

/* (field & mask) == value, of which the kernel can only ask whether any of some bits is set. */
static struct error *compare_bits(const struct translation *work, const struct filter_node *masking,
                                  bool equal, int64_t value)
{
    const struct filter_node *name = is_name(masking->left) ? masking->left : masking->right;
    const struct layout_field *field = NULL;
    int64_t mask;

    if (!is_name(name) || !fold(name == masking->left ? masking->right : masking->left, &mask))
        return refuse(work, masking, "this arithmetic");
    TRY(resolve(work, name, false, &field));
    if (!field)
        return NULL;
    if (field->treatment == TREAT_PRIORITY || field->treatment == TREAT_TASK_STATE)
        return refuse(work, masking, "the bits of a field that it numbers differently");

    const uint64_t stored = UINT64_MAX >> (64 - 8 * field->shown.size), sign = stored ^ stored >> 1;
    const bool is_signed = field->shown.type == SILLAGE_TYPE_SIGNED;
    uint64_t set = value, clear = mask & ~value;

    /* The bits above a narrow field are copies of its sign, or zero. */
    if (is_signed) {
        set = (set & stored) | (set & ~stored ? sign : 0);
        clear = (clear & stored) | (clear & ~stored ? sign : 0);
    }
    buffer_printf(work->out, "%s(%s", equal ? "" : "!", verdict(!(value & ~mask || set & ~stored)));
    if (clear &= stored)
        buffer_printf(work->out, " && !(%s & %#" PRIx64 ")", field->kernel_name, clear);
    for (set &= stored; set; set &= set - 1)
        buffer_printf(work->out, " && (%s & %#" PRIx64 ")", field->kernel_name, set & -set);
    buffer_append_string(work->out, ")");
    return NULL;
}

static bool has_wildcard(const char *pattern)
{
    for (; *pattern && *pattern != '*'; pattern++)
        pattern += pattern[0] == '\\' && pattern[1];
    return *pattern;
}

static struct error *compare_text(const struct translation *work, const struct filter_node *name,
                                  bool equal, const struct filter_node *literal)
{
    const bool wild = has_wildcard(literal->text);
    const struct layout_field *field = NULL;
    AUTO_BUFFER struct buffer pattern = {0};

    TRY(resolve(work, name, true, &field));
    if (!field)
        return NULL;
    buffer_append_string(&pattern, "");
    for (const char *at = literal->text; *at; at++) {
        const bool escaped = at[0] == '\\' && at[1];

        at += escaped;
        /* The kernel's patterns have more syntax, and a leading digit or ! means something. */
        if (wild && (strchr(escaped ? "?[\\*" : "?[\\", *at) ||
                     (!pattern.size && (*at == '!' || isdigit((unsigned char)*at)))))
            buffer_append_string(&pattern, "\\");
        buffer_append(&pattern, at, 1);
    }

    const char quote = strchr(pattern.data, '"') ? '\'' : '"';

    if (pattern.size > LONGEST_STRING || strchr(pattern.data, quote))
        return refuse(work, literal, "a string of over 255 bytes or with both kinds of quote");
    buffer_printf(work->out, "%s(%s %s %c%s%c)", equal ? "" : "!", field->kernel_name,
                  wild ? "~" : "==", quote, pattern.data, quote);
    return NULL;
}

static struct error *compare_with(const struct translation *work, const struct filter_node *subject,
                                  enum filter_kind kind, int64_t value)
{
    const struct layout_field *field = NULL;

    if (subject->kind == FILTER_BIT_AND && filter_is_equality(kind))
        return compare_bits(work, subject, kind == FILTER_EQUAL, value);
    if (!is_name(subject))
        return refuse(work, subject, "this arithmetic");
    TRY(resolve(work, subject, false, &field));
    if (field)
        compare_number(work->out, field, kind, value);
    return NULL;
}

static struct error *translate_comparison(const struct translation *work,
                                          const struct filter_node *node)
{
    static const enum filter_kind mirrored[] = {
        [FILTER_LESS] = FILTER_GREATER, [FILTER_LESS_EQUAL] = FILTER_GREATER_EQUAL,
        [FILTER_GREATER] = FILTER_LESS, [FILTER_GREATER_EQUAL] = FILTER_LESS_EQUAL,
        [FILTER_EQUAL] = FILTER_EQUAL,  [FILTER_NOT_EQUAL] = FILTER_NOT_EQUAL,
    };
    const struct filter_node *name = is_name(node->left) ? node->left : node->right;
    const struct filter_node *other = name == node->left ? node->right : node->left;
    int64_t value;

    if (fold(node->right, &value))
        return compare_with(work, node->left, node->kind, value);
    if (fold(node->left, &value))
        return compare_with(work, node->right, mirrored[node->kind], value);
    if (!is_name(name) || other->kind != FILTER_STRING)
        return refuse(work, node, "a comparison that has no integer or string constant");
    if (!filter_is_equality(node->kind))
        return refuse(work, node, "the order of strings");
    return compare_text(work, name, node->kind == FILTER_EQUAL, other);
}

static struct error *translate(const struct translation *work, const struct filter_node *node)
{
    int64_t value;

    buffer_append_string(work->out, "(");
    if (node->kind == FILTER_AND || node->kind == FILTER_OR) {
        TRY(translate(work, node->left));
        buffer_printf(work->out, " %s ", filter_spelling(node->kind));
        TRY(translate(work, node->right));
    } else if (node->kind == FILTER_NOT) {
        buffer_append_string(work->out, "!");
        TRY(translate(work, node->left));
    } else if (fold(node, &value)) {
        buffer_append_string(work->out, verdict(value));
    } else if (filter_is_comparison(node->kind)) {
        TRY(translate_comparison(work, node));
    } else {
        TRY(compare_with(work, node, FILTER_NOT_EQUAL, 0));
    }
    buffer_append_string(work->out, ")");
    return NULL;
}

struct error *condition_translate(const char *text, const struct filter_node *tree,
                                  const struct kernel_layout *layout, struct buffer *out,
                                  const struct filter_node **absent)
{
    *absent = NULL;
    return translate(&(struct translation){text, layout, out, absent}, tree);
}
