/* Puts preloads that were loaded late in front of the functions that the process really uses. */
#include "base/starts_with.h"
#include "probe/late_start.h"
#include "sources/attach/request.h"
#include "sources/attach/slots.h"
#include "sources/preload/next.h"

#include <link.h>
#include <string.h>

enum {
    MOST_FUNCTIONS = 256
};

static struct wrapped_function functions[MOST_FUNCTIONS];
static size_t function_count;

static struct link_map *object_of_handle(void *handle)
{
    struct link_map *object = NULL;

    dlinfo(handle, RTLD_DI_LINKMAP, &object);
    return object;
}

static struct link_map *object_at(void *address)
{
    struct link_map *object = NULL;

    return address && dladdr1(address, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) ? object
                                                                                         : NULL;
}

static void *look_up(void *handle, const struct next_function *function)
{
    void *plain = dlsym(handle, function->name);
    void *versioned = function->version ? dlvsym(handle, function->name, function->version) : NULL;

    /* A library that stands in front of libc has no version, and is passed over by dlvsym(). */
    return versioned && object_at(versioned) == object_at(plain) ? versioned : plain;
}

/*
 * A program that is not position-independent, and takes the address of a function, gives out that
 * of its own stub. A wrapper that called it would call itself.
 */
static void *find_real(void *program, const struct next_function *function)
{
    struct link_map *first = object_of_handle(program);
    const ElfW(Sym) *symbol = NULL;
    void *found = look_up(program, function);

    if (!found || first->l_addr ||
        !dladdr1(found, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        symbol->st_shndx != SHN_UNDEF)
        return found;
    for (struct link_map *object = first->l_next; object; object = object->l_next) {
        void *handle = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);

        found = handle ? look_up(handle, function) : NULL;
        if (handle)
            dlclose(handle);
        if (object_at(found) == object)
            return found;
    }
    return NULL;
}

static struct wrapped_function *find_function(const char *name)
{
    for (size_t index = 0; index < function_count; index++) {
        if (strcmp(functions[index].name, name) == 0)
            return &functions[index];
    }
    return NULL;
}

static void wrap(const char *name, void *real, void *wrapper)
{
    struct wrapped_function *function = find_function(name);

    if (!function && function_count < MOST_FUNCTIONS)
        *(function = &functions[function_count++]) =
            (struct wrapped_function){name, (uintptr_t)real, 0};
    if (function)
        function->wrapper = (uintptr_t)wrapper;
}

/* dlsym() also searches what the library needs, and so finds libc's function if it has none. */
static void *find_wrapper(void *preload, const char *name)
{
    const struct link_map *own = object_of_handle(preload);
    char *found = dlsym(preload, name);

    return found && own->l_addr <= (uintptr_t)found && found < (char *)own->l_ld ? found : NULL;
}

/*
 * A preload that came after the program has found libc's functions, where the process may use
 * jemalloc's. Two preloads that wrap one function call each other, always in the same order.
 */
static void chain(void *program, void *preload)
{
    __auto_type list = (__typeof__(&sillage_private_next_functions))dlsym(
        preload, "sillage_private_next_functions");
    size_t count = 0;
    struct next_function *nexts = list ? list(&count) : NULL;
    void *reals[count + 1];

    for (size_t index = 0; index < count; index++) {
        const struct wrapped_function *inner = find_function(nexts[index].name);

        reals[index] = find_real(program, &nexts[index]);
        /* The process was started with this preload. */
        if (reals[index] && reals[index] == find_wrapper(preload, nexts[index].name))
            return;
        if (reals[index])
            __atomic_store_n(&nexts[index].found, inner ? (void *)inner->wrapper : reals[index],
                             __ATOMIC_RELAXED);
    }
    for (size_t index = 0; index < count; index++) {
        void *wrapper = reals[index] ? find_wrapper(preload, nexts[index].name) : NULL;

        if (wrapper)
            wrap(nexts[index].name, reals[index], wrapper);
    }
}

/*
 * These do not call libc's, but take their place. The hooks of -finstrument-functions do nothing
 * there, and libsillage must know of a child that shares its memory, and of a new seccomp filter.
 */
static const char *const hooks[] = {"__cyg_profile_func_enter", "__cyg_profile_func_exit", NULL};
static const char *const guarded_calls[] = {"vfork", "prctl", "syscall", NULL};

static void replace(void *program, void *library, const char *const *names)
{
    for (; *names; names++) {
        void *own = find_wrapper(library, *names);
        void *real = own ? find_real(program, &(struct next_function){.name = *names}) : NULL;

        if (real && object_at(real) == object_at(dlsym(program, "gnu_get_libc_version")))
            wrap(*names, real, own);
    }
}

/* What a preload remembers of code may be stale, as it saw no dlclose() while it was not bound. */
static void forget_code(void *preload)
{
    __auto_type close_library = (__typeof__(&dlclose))find_wrapper(preload, "dlclose");

    if (close_library)
        close_library(dlopen(NULL, RTLD_LAZY));
}

/* A debugger would open the path of a copy, and get whatever has that descriptor by then. */
static void hide_path_of_copy(struct link_map *object)
{
    if (object && starts_with(object->l_name, "/proc/thread-self/"))
        strcpy(object->l_name, NAME_OF_COPY);
}

static enum agent_outcome prepare(struct agent_request *request, void *program)
{
    __typeof__(&sillage_private_prepare_patches) prepare_patches = NULL;

    hide_path_of_copy(object_at(functions));
    for (size_t index = 0; index < request->library_count; index++)
        hide_path_of_copy(object_of_handle(request->libraries[index]));
    if (!sillage_private_join_late(request->filters, request->filter_verdict))
        return AGENT_CANNOT_TRACE;
    request->follow_rules = sillage_private_follow_rules;
    function_count = 0;
    /* The first is libsillage. */
    replace(program, request->libraries[0], guarded_calls);
    for (size_t index = 1; index < request->library_count; index++) {
        void *preload = request->libraries[index];

        chain(program, preload);
        replace(program, preload, hooks);
        forget_code(preload);
        prepare_patches = prepare_patches
                              ?: (__typeof__(prepare_patches))find_wrapper(
                                     preload, "sillage_private_prepare_patches");
    }
    if (!(request->slots = slots_list(functions, function_count)))
        return AGENT_HAS_NO_MEMORY;
    if (request->patch_server && prepare_patches &&
        !(request->code = prepare_patches(request->patch_server)))
        return AGENT_HAS_NO_PATCHES;
    return AGENT_IS_READY;
}

void sillage_private_attach_1(struct agent_request *request)
{
    request->outcome = prepare(request, dlopen(NULL, RTLD_LAZY));
    /* Each call frees a part of the message of a lookup that failed. */
    while (dlerror())
        continue;
}
