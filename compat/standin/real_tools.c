/*
 * LTTng's own programs need private symbols of LTTng's own libraries, which `sillage env` has
 * hidden behind these. So such a program starts again, without that folder in its library path.
 *
 * The loader would fail before any constructor, but it runs a library's resolvers before it turns
 * to those who use the library. libc is not yet set up then, and only execve() may be called.
 */
#include <link.h>
#include <stdbool.h>
#include <unistd.h>

/* The start of the process's stack: argc, the arguments, the environment, the auxiliary vector. */
extern void *__libc_stack_end;

static const char *end_of(const char *text, char separator)
{
    while (*text && *text != separator)
        text++;
    return text;
}

static bool ends_with(const char *start, const char *end, const char *suffix)
{
    for (const char *at = end_of(suffix, 0); at > suffix;) {
        if (end == start || *--end != *--at)
            return false;
    }
    return true;
}

static bool is_lttngs_program(const char *path)
{
    static const char names[][20] = {"/lttng", "/lttng-sessiond", "/lttng-relayd",
                                     "/lttng-consumerd"};
    const char *end = end_of(path, 0);

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (ends_with(path, end, names[i]))
            return true;
    }
    return false;
}

/* Edits a list of folders in place, and says whether it changed. */
static bool drop_our_folder(char *list)
{
    char *kept = list;
    bool has_dropped = false;

    for (const char *entry = list; *entry;) {
        const char *end = end_of(entry, ':'), *next = end + (*end == ':');

        if (ends_with(entry, end, "/sillage/compat/lib")) {
            has_dropped = true;
            entry = next;
        }
        while (entry < next)
            *kept++ = *entry++;
    }
    /* A colon at the end would add the current folder. */
    if (has_dropped)
        kept[kept > list && kept[-1] == ':' ? -1 : 0] = '\0';
    return has_dropped;
}

static void nothing(void)
{
}

__attribute__((unused)) static void (*restart_if_lttngs(void))(void)
{
    char **arguments = (char **)__libc_stack_end + 1, **end;
    char **variables = arguments + *(long *)__libc_stack_end + 1;
    const char *program = NULL;

    /* Loaded by dlopen(), the library is not what the program's own symbols wait for. */
    if (environ)
        return nothing;
    for (end = variables; *end++;)
        continue;
    /* The loader removes variables from a privileged program, which leaves more than one NULL. */
    while (!*end)
        end++;
    for (const ElfW(auxv_t) *entry = (void *)end; entry->a_type != AT_NULL; entry++) {
        if (entry->a_type == AT_EXECFN)
            program = (const char *)entry->a_un.a_val;
    }
    if (!program || !is_lttngs_program(program))
        return nothing;
    for (char **variable = variables; *variable; variable++) {
        char *equals = (char *)end_of(*variable, '=');

        if (*equals && equals - *variable == sizeof "LD_LIBRARY_PATH" - 1 &&
            ends_with(*variable, equals, "LD_LIBRARY_PATH") && drop_our_folder(equals + 1))
            execve(program, arguments, variables);
    }
    return nothing;
}

void real_tools_check(void) __attribute__((ifunc("restart_if_lttngs"), visibility("hidden")));

/* Without a call, the linker would leave the resolver out. */
__attribute__((constructor)) static void refer_to_resolver(void)
{
    real_tools_check();
}
