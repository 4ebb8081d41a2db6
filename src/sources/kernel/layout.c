#include "sources/kernel/layout.h"

#include "base/starts_with.h"
#include "sources/kernel/tracefs.h"

#include <event-parse.h>

DEFINE_CLEANUP(struct tep_handle *, tep_free)

struct c_type {
    const char *names; /* each between bars */
    uint8_t size;
    bool is_signed;
};

/* Format files give no width for a system call's argument, nor for a dynamic array's element. */
static const struct c_type c_types[] = {
    {"|int|s32|__s32|pid_t|clockid_t|timer_t|mqd_t|key_t|key_serial_t|rwf_t|", 4, true},
    {"|unsigned int|unsigned|u32|__u32|uint32_t|uid_t|gid_t|qid_t|", 4, false},
    {"|umode_t|u16|__u16|uint16_t|unsigned short|", 2, false},
    {"|long|off_t|", sizeof(long), true},
    {"|loff_t|s64|", 8, true},
    {"|unsigned long|", sizeof(long), false},
    {"|u64|__u64|uint64_t|", 8, false},
};

/* `type` may have a qualifier before it and brackets after it. */
static const struct c_type *find_c_type(const char *type)
{
    static const char *const qualifiers[] = {"__data_loc ", "__rel_loc ", "const "};

    for (size_t at = 0; at < COUNT_OF(qualifiers); at++)
        if (starts_with(type, qualifiers[at]))
            type += strlen(qualifiers[at]);

    AUTO_FREE char *barred = format_string("|%.*s|", (int)strcspn(type, "["), type);

    for (size_t at = 0; at < COUNT_OF(c_types); at++)
        if (strstr(c_types[at].names, barred))
            return &c_types[at];
    return NULL;
}

static bool is_integer_size(unsigned size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool is_text(const struct tep_format_field *from)
{
    return strstr(from->type, "char[") && !strstr(from->type, "unsigned");
}

static void show_as(struct sillage_field *shown, const struct c_type *type)
{
    shown->size = type->size;
    shown->type = type->is_signed ? SILLAGE_TYPE_SIGNED : SILLAGE_TYPE_UNSIGNED;
}

static void show_dynamic(const struct tep_format_field *from, struct sillage_field *shown)
{
    static const struct c_type byte = {.size = 1};

    if (is_text(from)) {
        shown->type = SILLAGE_TYPE_STRING;
        return;
    }
    shown->shape = SILLAGE_SHAPE_SEQUENCE;
    shown->length_size = sizeof(uint16_t);
    show_as(shown, find_c_type(from->type) ?: &byte);
}

static void show_inline(const struct tep_format_field *from, struct sillage_field *shown)
{
    const unsigned size = from->size;

    shown->type = from->flags & TEP_FIELD_IS_SIGNED ? SILLAGE_TYPE_SIGNED : SILLAGE_TYPE_UNSIGNED;
    if (!(from->flags & TEP_FIELD_IS_ARRAY) && is_integer_size(size)) {
        shown->size = size;
        if (from->flags & TEP_FIELD_IS_POINTER)
            shown->flags = SILLAGE_FIELD_HEX;
        return;
    }

    /* A structure, or an array whose length is an expression, is shown as its bytes. */
    const bool counted = from->arraylen && size % from->arraylen == 0;

    shown->shape = SILLAGE_SHAPE_ARRAY;
    shown->size = counted && is_integer_size(size / from->arraylen) ? size / from->arraylen : 1;
    shown->count = size / shown->size;
    if (is_text(from) && shown->size == 1)
        shown->flags = SILLAGE_FIELD_TEXT;
}

static bool is_code_address(const char *name)
{
    return !strcmp(name, "ip") || !strcmp(name, "parent_ip") || !strcmp(name, "call_site");
}

static void add_field(struct kernel_layout *layout, struct tep_event *event,
                      struct tep_format_field *from)
{
    const char *name = from->name;
    const enum treatment treatment = rename_field(event->system, event->name, &name);

    /* A few events of drivers have one name twice, which CTF does not allow. */
    if (treatment == TREAT_DROP || from->size <= 0 || layout_find(layout, name) ||
        layout->fields.count == SILLAGE_MAX_FIELDS)
        return;
    if (treatment == TREAT_PATH) {
        AUTO_FREE char *copied = format_string("__%s_val", name);

        from = tep_find_field(event, copied) ?: from;
    }

    struct layout_field *field = VECTOR_ADD(&layout->fields);

    *field = (struct layout_field){
        .shown.name = copy_string(name),
        .kernel_name = copy_string(from->name),
        .offset = from->offset,
        .size = from->size,
        .is_signed = from->flags & TEP_FIELD_IS_SIGNED,
        .treatment = treatment,
    };
    if (strstr(from->type, "__data_loc") || strstr(from->type, "__rel_loc")) {
        field->storage = strstr(from->type, "__rel_loc") ? STORED_RELATIVE : STORED_LOCATED;
        show_dynamic(from, &field->shown);
        return;
    }
    show_inline(from, &field->shown);
    if (field->shown.shape != SILLAGE_SHAPE_SINGLE)
        return;

    const struct c_type *declared = find_c_type(from->type);

    if (strcmp(event->system, SYSCALL_SYSTEM) == 0 && declared && declared->size <= field->size)
        show_as(&field->shown, declared);
    if (is_code_address(name))
        field->shown.flags = SILLAGE_FIELD_HEX;
    if (treatment == TREAT_PRIORITY && field->size != sizeof(int32_t))
        field->treatment = TREAT_PLAIN;
}

struct error *layout_parse(const char *system, const char *event, const char *format,
                           struct kernel_layout *layout)
{
    /* Only the fields matter, and libtraceevent cannot parse every new kernel's way of printing. */
    const char *end = strstr(format, "print fmt:") ?: format + strlen(format);
    AUTO_FREE char *fields = format_string("%.*sprint fmt: \"\"\n", (int)(end - format), format);
    AUTO(tep_free) struct tep_handle *parser = tep_alloc();
    struct tep_event *parsed = NULL;

    tep_set_loglevel(TEP_LOG_NONE);
    if (!parser || tep_parse_format(parser, &parsed, fields, strlen(fields), system) || !parsed)
        return error_new("Cannot understand the kernel's format of %s:%s", system, event);

    const struct tep_format_field *tid = tep_find_common_field(parsed, "common_pid");

    if (!tid || tid->offset != RECORD_TID_OFFSET)
        return error_new("The kernel's event %s:%s starts in an unknown way", system, event);
    layout->type = parsed->id;
    for (struct tep_format_field *from = parsed->format.fields; from; from = from->next)
        add_field(layout, parsed, from);

    /* They tell a wake-up by an interrupt from one by the thread that had the CPU. */
    struct tep_format_field *flags = tep_find_common_field(parsed, "common_flags");
    if (flags && strcmp(event, "sched_waking") == 0)
        add_field(layout, parsed, flags);
    return NULL;
}

struct error *layout_read(int root, const char *system, const char *event,
                          struct kernel_layout *layout)
{
    AUTO_FREE char *format = tracefs_read(root, "events/%s/%s/format", system, event);

    if (!format)
        return error_system(errno, "Cannot read the kernel's format of %s:%s", system, event);
    return layout_parse(system, event, format, layout);
}

static void field_free(struct layout_field *field)
{
    free((char *)field->shown.name);
    free(field->kernel_name);
}

void layout_drop_first(struct kernel_layout *layout)
{
    struct layout_field *fields = layout->fields.items;

    field_free(fields);
    memmove(fields, fields + 1, --layout->fields.count * sizeof *fields);
}

void layout_free(struct kernel_layout *layout)
{
    VECTOR_FOR_EACH(field, &layout->fields)
        field_free(field);
    VECTOR_FREE(&layout->fields);
}

struct layout_field *layout_find(const struct kernel_layout *layout, const char *name)
{
    VECTOR_FOR_EACH(field, &layout->fields)
        if (strcmp(field->shown.name, name) == 0)
            return field;
    return NULL;
}
