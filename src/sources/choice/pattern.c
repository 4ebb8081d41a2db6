#include "sources/choice/pattern.h"

#include "base/glob.h"
#include "base/starts_with.h"

#include <ctype.h>
#include <libiberty/demangle.h>

static char *copy_trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return copy_bytes(start, end - start);
}

/* A module ends at a colon that is no part of a C++ name, as in `::` or `[abi:cxx11]`. */
static const char *end_of_module(const char *text)
{
    const char *colon = text + strcspn(text, ":[(<");

    return *colon == ':' && colon[1] != ':' ? colon : NULL;
}

struct error *function_pattern_parse(const char *text, struct function_pattern *pattern)
{
    const char *colon = end_of_module(text);

    pattern->module = colon ? copy_trimmed(text, colon) : NULL;
    pattern->name = copy_trimmed(colon ? colon + 1 : text, text + strlen(text));
    if (*pattern->name && (!colon || *pattern->module))
        return NULL;
    function_pattern_clear(pattern);
    return error_remedy(
        error_new("\"%s\" names no %s", text, colon == text ? "module" : "function"),
        "Write a pattern such as 'parse_*', or 'libsqlite3:*' for all of a module.");
}

void function_pattern_clear(struct function_pattern *pattern)
{
    free(TAKE(pattern->module));
    free(TAKE(pattern->name));
}

void function_list_split(const char *text, string_vector *items)
{
    int depth = 0;

    for (const char *at = text;; at++) {
        depth += *at == '(' || *at == '<';
        depth -= depth && (*at == ')' || *at == '>');
        if (*at && (*at != ',' || depth))
            continue;
        *VECTOR_ADD(items) = copy_trimmed(text, at);
        if (!*at)
            return;
        text = at + 1;
    }
}

static bool names_file(const char *pattern, const char *file)
{
    for (const char *end = file;; end++) {
        const bool ends_a_name = !*end || *end == '.' || (*end == '-' && isdigit(end[1]));

        if (ends_a_name && glob_matches(pattern, file, end - file))
            return true;
        if (!*end)
            return false;
    }
}

bool module_is_named(const char *pattern, const char *path)
{
    const char *file = basename(path);

    /* A user types the path that ran the program, and the loader may know another. */
    pattern = basename(pattern);
    return names_file(pattern, file) ||
           (strncmp(file, "lib", 3) == 0 && names_file(pattern, file + 3));
}

bool module_is_runtime(const char *path)
{
    static const char *const runtimes[] = {
        "ld-*",     "libc",      "libm",   "libdl",     "librt",     "libpthread",
        "libgcc_s", "libstdc++", "libc++", "libc++abi", "libunwind", "lib*san",
    };

    for (size_t index = 0; index < COUNT_OF(runtimes); index++) {
        if (names_file(runtimes[index], basename(path)))
            return true;
    }
    return false;
}

static void add_name(string_vector *names, char *name)
{
    if (name && (!names->count || strcmp(names->items[names->count - 1], name) != 0))
        *VECTOR_ADD(names) = name;
    else
        free(name);
}

/* Rust writes `<Cart>::add` or `<Cart as Trait>::add`, and `total::<i32>`. */
static char *without_template_and_tag(const char *name)
{
    char *bare = copy_string(name), *out = bare;
    bool is_in_type = *name == '<';
    int depth = 0;

    for (name += is_in_type; *name && (depth || !starts_with(name, "operator")); name++) {
        if (is_in_type && !depth && (*name == '>' || starts_with(name, " as "))) {
            is_in_type = false;
            depth++;
        }
        name += starts_with(name, "::<") ? strlen("::") : 0;
        depth += *name == '<' || *name == '[';
        if (!depth)
            *out++ = *name;
        depth -= depth && (*name == '>' || *name == ']');
    }
    strcpy(out, name);
    return bare;
}

void function_names_add(const char *symbol, string_vector *names)
{
    AUTO_FREE char *whole = copy_bytes(symbol, strcspn(symbol, "@"));
    /* Rust's legacy names are also valid as C++, in which their hashes would stay. */
    char *demangled = rust_demangle(whole, 0);

    add_name(names, copy_string(whole));
    if (!demangled) {
        add_name(names, cplus_demangle_v3(whole, DMGL_PARAMS | DMGL_ANSI));
        whole[strcspn(whole, ".")] = '\0';
        add_name(names, copy_string(whole));
        add_name(names, cplus_demangle_v3(whole, DMGL_PARAMS | DMGL_ANSI));
        demangled = cplus_demangle_v3(whole, DMGL_ANSI);
    }
    if (demangled) {
        char *bare = without_template_and_tag(demangled);

        add_name(names, demangled);
        add_name(names, bare);
    }
}

bool function_is_named(const struct function_pattern *pattern, const string_vector *names)
{
    VECTOR_FOR_EACH(name, names) {
        if (glob_matches(pattern->name, *name, strlen(*name)))
            return true;
    }
    return false;
}
