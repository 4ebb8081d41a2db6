/* CTF 2's field classes as the types of a schema. */
#include "base/hash.h"
#include "ctf/json/names.h"
#include "ctf/json/properties.h"

#include <inttypes.h>
#include <sys/param.h>

#define FIXED "type length byte-order bit-order alignment"
#define INTEGER " preferred-display-base mappings"

enum {
    MOST_ALIGNMENT = 1 << 30,
};

enum class_trait {
    IS_SIGNED = 1,
    IS_VARIABLE = 2, /* in length: an integer's own, or an array's by another field */
    IS_BLOB = 4,
};

static const struct type nothing = {.kind = TYPE_STRUCT, .alignment = 1};

static unsigned read_alignment(struct json_reading *reading, json_object *class, const char *name)
{
    const uint64_t alignment = json_count_property(reading, class, name, MAY_BE_ABSENT, 1);

    if (!alignment || !powerof2(alignment) || alignment > MOST_ALIGNMENT)
        json_fail(reading, "`%s` must be a power of two, up to 2^30", name);
    return reading->error ? 1 : alignment;
}

static void read_bits(struct json_reading *reading, json_object *class, struct type *type)
{
    static const char *const byte_orders[] = {"little-endian", "big-endian"};
    static const char *const bit_orders[] = {"first-to-last", "last-to-first"};
    const uint64_t bits = json_count_property(reading, class, "length", MUST_BE_PRESENT, 8);
    const size_t is_big =
        json_word_property(reading, class, "byte-order", MUST_BE_PRESENT, byte_orders, 2);

    if (type->kind == TYPE_REAL && bits != 16 && bits != 32 && bits != 64 && bits != 128)
        json_fail(reading, "Sillage reads reals of 16, 32, 64 and 128 bits, not %" PRIu64, bits);
    if (type->kind == TYPE_INTEGER && (!bits || bits > 64))
        json_fail(reading, "Sillage reads integers of 1 to 64 bits, not %" PRIu64, bits);
    type->bits = reading->error ? 32 : bits;
    type->byte_order = is_big ? ORDER_BIG : ORDER_LITTLE;
    type->reverses_bits =
        json_word_property(reading, class, "bit-order", MAY_BE_ABSENT, bit_orders, 2) == !is_big;
    type->alignment = read_alignment(reading, class, "alignment");
}

static void read_labels(struct json_reading *reading, json_object *mappings, struct type *type)
{
    if (!mappings || !json_object_object_length(mappings))
        return;

    struct label *label = pool_adopt(&reading->schema->pool,
                                     allocate(json_object_object_length(mappings), sizeof *label));
    type->labels = label;
    json_object_object_foreach(mappings, name, ranges) {
        const size_t mark = json_enter(reading, name);

        label->name = pool_adopt(&reading->schema->pool, copy_string(name));
        json_read_ranges(reading, ranges, type->is_signed, label++);
        json_leave(reading, mark);
        type->label_count++;
    }
}

static void read_roles(struct json_reading *reading, json_object *class, struct type *type)
{
    json_object *roles = json_property(reading, class, "roles", json_type_array, MAY_BE_ABSENT);

    for (size_t i = 0; roles && i < json_object_array_length(roles); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(roles, i)) ?: "null";
        uint32_t found = 0;

        for (enum field_role role = ROLE_MAGIC; role < COUNT_OF(ctf_2_roles); role++)
            found |= (strcmp(ctf_2_roles[role], name) == 0) << role;
        if (!found)
            json_fail(reading, "an integer can't have the role `%s`", name);
        type->roles |= found;
    }
    if (json_attribute(class, SILLAGE_NAMESPACE, WAIT_BEGAN_ATTRIBUTE))
        type->roles |= 1 << ROLE_WAIT_BEGAN;
}

static void read_integer(struct json_reading *reading, json_object *class, unsigned traits,
                         struct type *type)
{
    const uint64_t base =
        json_count_property(reading, class, "preferred-display-base", MAY_BE_ABSENT, 10);

    *type = (struct type){TYPE_INTEGER,
                          8,
                          .bits = 64,
                          .base = base,
                          .is_signed = traits & IS_SIGNED,
                          .is_variable = traits & IS_VARIABLE};
    if (base != 2 && base != 8 && base != 10 && base != 16)
        json_fail(reading, "`preferred-display-base` must be 2, 8, 10 or 16");
    if (!type->is_variable)
        read_bits(reading, class, type);
    read_labels(reading, json_property(reading, class, "mappings", json_type_object, MAY_BE_ABSENT),
                type);
    read_roles(reading, class, type);
}

static void read_bit_array(struct json_reading *reading, json_object *class, unsigned traits,
                           struct type *type)
{
    read_integer(reading, class, traits, type);
    type->base = 16;
}

static void read_bit_map(struct json_reading *reading, json_object *class, unsigned traits,
                         struct type *type)
{
    read_bit_array(reading, class, traits, type);
    read_labels(reading, json_property(reading, class, "flags", json_type_object, MUST_BE_PRESENT),
                type);
    type->labels_name_bits = true;
    if (!type->labels)
        json_fail(reading, "`flags` must not be empty");
}

static void read_boolean(struct json_reading *reading, json_object *class, unsigned traits,
                         struct type *type)
{
    static const struct label_range zero = {0, 0}, others = {1, UINT64_MAX};
    static const struct label labels[] = {{"false", &zero, 1}, {"true", &others, 1}};

    read_integer(reading, class, traits, type);
    type->labels = labels;
    type->label_count = COUNT_OF(labels);
}

static void read_real(struct json_reading *reading, json_object *class, unsigned traits,
                      struct type *type)
{
    (void)traits;
    *type = (struct type){TYPE_REAL, .base = 10};
    read_bits(reading, class, type);
}

static void read_encoding(struct json_reading *reading, json_object *class, struct type *type)
{
    static const char *const names[] = {
        [ENCODING_UTF_8] = "utf-8",        [ENCODING_UTF_16_LE] = "utf-16le",
        [ENCODING_UTF_16_BE] = "utf-16be", [ENCODING_UTF_32_LE] = "utf-32le",
        [ENCODING_UTF_32_BE] = "utf-32be",
    };

    type->encoding =
        json_word_property(reading, class, "encoding", MAY_BE_ABSENT, names, COUNT_OF(names)) %
        COUNT_OF(names);
}

static void read_string(struct json_reading *reading, json_object *class, unsigned traits,
                        struct type *type)
{
    (void)traits;
    *type = (struct type){TYPE_STRING, .alignment = 8};
    read_encoding(reading, class, type);
}

/* A null goes up to the structure around. After a name, it only takes that name back. */
static const struct field_path *read_location(struct json_reading *reading, json_object *class,
                                              const char *name)
{
    struct pool *pool = &reading->schema->pool;
    json_object *location = json_property(reading, class, name, json_type_object, MUST_BE_PRESENT);
    const size_t mark = json_enter(reading, name);
    json_object *steps =
        location && json_check_object(reading, location, "origin path")
            ? json_property(reading, location, "path", json_type_array, MUST_BE_PRESENT)
            : NULL;
    const size_t count = steps ? json_object_array_length(steps) : 0;
    const char **names = pool_adopt(pool, allocate(count + 1, sizeof *names));
    struct field_path *path = POOL_NEW(pool, struct field_path);
    size_t kept = 0;

    *path = (struct field_path){
        .text = steps ? pool_adopt(pool, copy_string(json_object_to_json_string(steps))) : "",
        .root =
            json_word_property(reading, location, "origin", MAY_BE_ABSENT, ctf_2_roots, ROOT_COUNT),
        .names = names,
        .is_exact = true,
    };
    for (size_t i = 0; i < count; i++) {
        json_object *step = json_object_array_get_idx(steps, i);

        if (json_object_is_type(step, json_type_string))
            names[kept++] = pool_adopt(pool, copy_string(json_object_get_string(step)));
        else if (step || i + 1 == count || (!kept && path->root != ROOT_COUNT))
            json_fail(reading, "step %zu of `path` must be a member's name", i + 1);
        else if (kept)
            names[--kept] = NULL;
        else
            path->levels_up++;
    }
    if (!kept)
        json_fail(reading, "`path` must name a member");
    json_leave(reading, mark);
    return path;
}

static struct member *add_members(struct json_reading *reading, struct type *type, size_t count)
{
    struct member *members = pool_adopt(&reading->schema->pool, allocate(count, sizeof *members));

    for (size_t i = 0; i < count; i++)
        members[i] = (struct member){"", .type = &nothing};
    type->members = members;
    type->member_count = count;
    return members;
}

static const struct type *read_inner(struct json_reading *reading, json_object *object,
                                     const char *name, struct type *outer)
{
    json_object *class = NULL;

    if (!json_object_object_get_ex(object, name, &class))
        json_fail(reading, "`%s` is missing", name);

    const struct type *inner = json_read_type(reading, class);
    outer->depth = MAX(outer->depth, inner->depth + 1);
    if (outer->kind != TYPE_VARIANT)
        outer->alignment = MAX(outer->alignment, inner->alignment);
    return inner;
}

static void read_length(struct json_reading *reading, json_object *class, unsigned traits,
                        struct type *type)
{
    if (traits & IS_VARIABLE)
        type->reference = read_location(reading, class, "length-field-location");
    else
        type->length = json_count_property(reading, class, "length", MUST_BE_PRESENT, 0);
}

static void read_bytes(struct json_reading *reading, json_object *class, unsigned traits,
                       struct type *type)
{
    static const struct type byte = {TYPE_INTEGER, 8, .bits = 8, .base = 16};
    static const struct type character = {TYPE_INTEGER, 8, .bits = 8, .is_character = true};

    *type = (struct type){TYPE_ARRAY, 8, .depth = 1};
    add_members(reading, type, 1)->type = traits & IS_BLOB ? &byte : &character;
    read_length(reading, class, traits, type);
    read_encoding(reading, class, type);
    json_property(reading, class, "media-type", json_type_string, MAY_BE_ABSENT);
    json_property(reading, class, "roles", json_type_array, MAY_BE_ABSENT);
}

static void read_array(struct json_reading *reading, json_object *class, unsigned traits,
                       struct type *type)
{
    *type =
        (struct type){TYPE_ARRAY, .alignment = read_alignment(reading, class, "minimum-alignment")};
    add_members(reading, type, 1)->type = read_inner(reading, class, "element-field-class", type);
    read_length(reading, class, traits, type);
}

/* Of a structure or of a variant. */
static void read_members(struct json_reading *reading, json_object *list, struct type *type)
{
    const bool is_variant = type->kind == TYPE_VARIANT;
    const size_t count = list ? json_object_array_length(list) : 0;
    struct member *members = add_members(reading, type, count);
    struct map names = {0};

    for (size_t i = 0; i < count && !reading->error; i++) {
        json_object *object = json_object_array_get_idx(list, i);
        AUTO_FREE char *number = format_string("member %zu", i + 1);
        const size_t mark = json_enter(
            reading, json_object_get_string(json_object_object_get(object, "name")) ?: number);

        json_check_object(reading, object,
                          is_variant ? "name field-class selector-field-ranges"
                                     : "name field-class");

        const char *name = json_text_property(reading, object, "name", !is_variant);
        if (name && map_get(&names, hash_bytes(name, strlen(name))))
            json_fail(reading, "an earlier member has this name");
        if (name)
            map_set(&names, hash_bytes(name, strlen(name)), true);
        members[i].name = name ?: pool_adopt(&reading->schema->pool, format_string("%zu", i));
        members[i].type = read_inner(reading, object, "field-class", type);
        if (is_variant) {
            struct label *selection = POOL_NEW(&reading->schema->pool, struct label);

            json_read_ranges(reading, json_object_object_get(object, "selector-field-ranges"), true,
                             selection);
            members[i].selection = selection;
        }
        json_leave(reading, mark);
    }
    map_free(&names);
}

static void read_structure(struct json_reading *reading, json_object *class, unsigned traits,
                           struct type *type)
{
    (void)traits;
    *type = (struct type){TYPE_STRUCT,
                          .alignment = read_alignment(reading, class, "minimum-alignment")};
    read_members(reading,
                 json_property(reading, class, "member-classes", json_type_array, MAY_BE_ABSENT),
                 type);
}

static void read_variant(struct json_reading *reading, json_object *class, unsigned traits,
                         struct type *type)
{
    (void)traits;
    *type = (struct type){TYPE_VARIANT, 1,
                          .reference = read_location(reading, class, "selector-field-location")};
    read_members(reading,
                 json_property(reading, class, "options", json_type_array, MUST_BE_PRESENT), type);
    if (!type->member_count)
        json_fail(reading, "`options` must not be empty");
}

/* A variant whose second option is empty, and is selected by whatever does not select the first. */
static void read_optional(struct json_reading *reading, json_object *class, unsigned traits,
                          struct type *type)
{
    static const struct label_range truth = {1, UINT64_MAX}, all = {0, UINT64_MAX};
    static const struct label anything = {"", &all, 1};
    struct label *selection = POOL_NEW(&reading->schema->pool, struct label);
    json_object *ranges = json_object_object_get(class, "selector-field-ranges");

    (void)traits;
    *type = (struct type){TYPE_VARIANT, 1, .is_optional = true,
                          .reference = read_location(reading, class, "selector-field-location")};
    *selection = (struct label){"", &truth, 1};
    if (ranges)
        json_read_ranges(reading, ranges, true, selection);

    struct member *options = add_members(reading, type, 2);
    options[0].type = read_inner(reading, class, "field-class", type);
    options[0].selection = selection;
    options[1].selection = &anything;
}

static const struct {
    const char *name, *properties;
    void (*read)(struct json_reading *reading, json_object *class, unsigned traits,
                 struct type *type);
    unsigned traits;
} classes[] = {
    {"fixed-length-unsigned-integer", FIXED INTEGER " roles", read_integer, 0},
    {"fixed-length-signed-integer", FIXED INTEGER, read_integer, IS_SIGNED},
    {"structure", "type member-classes minimum-alignment", read_structure, 0},
    {"null-terminated-string", "type encoding", read_string, 0},
    {"variable-length-unsigned-integer", "type roles" INTEGER, read_integer, IS_VARIABLE},
    {"variable-length-signed-integer", "type" INTEGER, read_integer, IS_VARIABLE | IS_SIGNED},
    {"fixed-length-bit-array", FIXED, read_bit_array, 0},
    {"fixed-length-bit-map", FIXED " flags", read_bit_map, 0},
    {"fixed-length-boolean", FIXED, read_boolean, 0},
    {"fixed-length-floating-point-number", FIXED, read_real, 0},
    {"static-length-string", "type encoding length", read_bytes, 0},
    {"dynamic-length-string", "type encoding length-field-location", read_bytes, IS_VARIABLE},
    {"static-length-blob", "type media-type length roles", read_bytes, IS_BLOB},
    {"dynamic-length-blob", "type media-type length-field-location", read_bytes,
     IS_BLOB | IS_VARIABLE},
    {"static-length-array", "type element-field-class minimum-alignment length", read_array, 0},
    {"dynamic-length-array", "type element-field-class minimum-alignment length-field-location",
     read_array, IS_VARIABLE},
    {"optional", "type field-class selector-field-location selector-field-ranges", read_optional,
     0},
    {"variant", "type options selector-field-location", read_variant, 0},
};

static const struct type *alias_named(struct json_reading *reading, const char *name)
{
    const struct type *type = map_get_pointer(&reading->aliases, hash_bytes(name, strlen(name)));

    if (!type)
        json_fail(reading, "no earlier alias is named `%s`", name);
    return type ?: &nothing;
}

const struct type *json_read_type(struct json_reading *reading, json_object *class)
{
    if (json_object_is_type(class, json_type_string))
        return alias_named(reading, json_object_get_string(class));
    if (!json_object_is_type(class, json_type_object))
        json_fail(reading, "a field class must be an object, or the name of an alias");

    json_object *name = json_property(reading, class, "type", json_type_string, MUST_BE_PRESENT);
    for (size_t i = 0; name && i < COUNT_OF(classes); i++) {
        if (strcmp(classes[i].name, json_object_get_string(name)) != 0 ||
            !json_check_object(reading, class, classes[i].properties))
            continue;

        struct type *type = POOL_NEW(&reading->schema->pool, struct type);
        classes[i].read(reading, class, classes[i].traits, type);
        if (type->depth > MOST_NESTING)
            json_fail(reading, "field classes are nested more than %d deep", MOST_NESTING);
        return reading->error ? &nothing : type;
    }
    if (name)
        json_fail(reading, "CTF 2 has no field class `%s`", json_object_get_string(name));
    return &nothing;
}
