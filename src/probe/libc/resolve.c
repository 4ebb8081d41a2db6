/*
 * Binds a traced program's copy of Sillage to libc's own functions. The program may define any of
 * them itself, with a tracepoint inside or with another meaning, and the loader would prefer that.
 *
 * The linker's --wrap sends each call to an indirect function here. Its resolver runs once, while
 * the library is relocated and before any of the program's code, so a call costs what it did.
 * Nothing here may call a function by name.
 */
#include "probe/libc/definitions.h"

/* The loader's list of objects. A static executable has none that holds libc. */
#pragma weak _r_debug

/* A function that no program has a reason to define, by which libc is recognised. */
extern const char *gnu_get_libc_version(void);

/* An object's code lies between its base and its dynamic section. */
static const struct link_map *object_with_code_at(const void *address)
{
    const struct link_map *nearest = NULL;

    for (const struct link_map *object = &_r_debug ? _r_debug.r_map : NULL; object;
         object = object->l_next) {
        if (object->l_addr <= (ElfW(Addr))address && address < (const void *)object->l_ld &&
            (!nearest || object->l_ld < nearest->l_ld))
            nearest = object;
    }
    return nearest;
}

/* A sanitizer must see the threads, locks and mappings of the whole process. */
static bool belongs_to_sanitizer(const void *function)
{
    const struct link_map *object = object_with_code_at(function);

    return object && find_definition(object, "__sanitizer_set_report_path");
}

/* `features` and `details` are what the loader tells every resolver about the processor. */
static __attribute__((noinline)) void *libc_function(const char *name, void *bound,
                                                     unsigned long features, void *details)
{
    static const struct link_map *libc;

    libc = libc ?: object_with_code_at(gnu_get_libc_version);
    if (!libc || (libc->l_addr <= (ElfW(Addr))bound && bound < (void *)libc->l_ld) ||
        belongs_to_sanitizer(bound))
        return bound;

    const ElfW(Sym) *symbol = find_definition(libc, name);

    if (!symbol)
        return bound;

    void *function = (void *)(libc->l_addr + symbol->st_value);

    return ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
               ? ((void *(*)(unsigned long, void *))function)(features, details)
               : function;
}

/* `bound` is data because that is relocated before any resolver runs, unlike a PLT's slots. */
#define LIBC_FUNCTION(name)                                                                       \
    extern void __real_##name(void);                                                              \
    __attribute__((unused)) static void (*resolve_##name(unsigned long features, void *details))( \
        void)                                                                                     \
    {                                                                                             \
        static void *volatile bound = __real_##name;                                              \
                                                                                                  \
        return libc_function(#name, bound, features, details);                                    \
    }                                                                                             \
    void __wrap_##name(void) __attribute__((ifunc("resolve_" #name), visibility("hidden")));

LIBC_FUNCTIONS
