/* Calls of dlopen(), dlmopen() and dlclose(), and the libraries that they bring and take along. */
#include "probe/object.h"
#include "probe/statedump.h"
#include "sources/preload/next.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPENED_FIELDS                                                                  \
    BUILTIN_FIELD(flags, SIGNED, 4, .flags = SILLAGE_FIELD_HEX), BUILTIN_STRING(path), \
        BUILTIN_FLAG(has_build_id), BUILTIN_FLAG(has_debug_link)

BUILTIN_EVENT(opened, "lttng_ust_dl:dlopen", SILLAGE_TRACE, BUILTIN_ADDRESS(baddr),
              BUILTIN_SIZE(memsz), OPENED_FIELDS);
BUILTIN_EVENT(opened_apart, "lttng_ust_dl:dlmopen", SILLAGE_TRACE, BUILTIN_ADDRESS(baddr),
              BUILTIN_SIZE(memsz), BUILTIN_FIELD(nsid, SIGNED, 8), OPENED_FIELDS);
OBJECT_DETAIL_EVENTS(opened, "lttng_ust_dl");
BUILTIN_EVENT(closed, "lttng_ust_dl:dlclose", SILLAGE_TRACE, BUILTIN_ADDRESS(baddr));

__attribute__((constructor)) static void start(void)
{
    BUILTIN_REGISTER(&opened, &opened_apart, &opened_build_id, &opened_debug_link, &closed);
}

/* In glibc, a handle is the object's entry in the loader's list. */
static struct link_map *object_at(const void *address)
{
    struct link_map *entry = NULL;
    Dl_info symbol;

    return dladdr1(address, &symbol, (void **)&entry, RTLD_DL_LINKMAP) ? entry : NULL;
}

static Dl_serinfo *search_path_of(struct link_map *entry)
{
    Dl_serinfo sizes, *path;

    if (!entry || dlinfo(entry, RTLD_DI_SERINFOSIZE, &sizes) || !(path = malloc(sizes.dls_size)))
        return NULL;
    path->dls_size = sizes.dls_size;
    path->dls_cnt = sizes.dls_cnt;
    if (dlinfo(entry, RTLD_DI_SERINFO, path))
        path->dls_cnt = 0;
    return path;
}

static bool join(char *path, const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && !access(path, F_OK);
}

/* Looks in the part of the caller's search path that this library's does not end with too. */
static bool search(char *found, const char *name, const void *caller)
{
    Dl_serinfo *theirs = search_path_of(object_at(caller));
    Dl_serinfo *ours = search_path_of(object_at(&opened));
    bool exists = false;

    if (theirs && ours) {
        const Dl_serpath *their_folders = theirs->dls_serpath, *our_folders = ours->dls_serpath;
        unsigned count = theirs->dls_cnt, our_count = ours->dls_cnt;

        while (count && our_count &&
               !strcmp(their_folders[count - 1].dls_name, our_folders[--our_count].dls_name))
            count--;
        for (unsigned index = 0; index < count && !exists; index++)
            exists = join(found, their_folders[index].dls_name, name);
    }
    free(theirs);
    free(ours);
    return exists;
}

/*
 * The loader takes its search path and $ORIGIN from whoever calls it, which is now this library.
 * Gives the name under which it will find what the real caller would have got.
 */
static const char *as_from(const void *caller, const char *name, char found[PATH_MAX])
{
    char origin[PATH_MAX];

    if (!name || !*name)
        return name;
    if (!strncmp(name, "$ORIGIN/", strlen("$ORIGIN/"))) {
        const struct link_map *entry = object_at(caller);

        if (!entry || !realpath(*entry->l_name ? entry->l_name : "/proc/self/exe", origin))
            return name;
        *strrchr(origin, '/') = 0;
        return join(found, origin, name + strlen("$ORIGIN/")) ? found : name;
    }
    if (strchr(name, '/') || !search(found, name, caller))
        return name;

    /* A library that is already loaded under this name comes before any search. */
    void *loaded = NEXT(dlopen)(name, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded)
        NEXT(dlclose)(loaded);
    return loaded ? name : found;
}

static void record_opening(struct sillage_site *site, void *handle, Lmid_t namespace, int flags,
                           const void *caller)
{
    const int saved = errno;
    const bool wanted = sillage_site_enabled(site) || sillage_site_enabled(&opened_build_id) ||
                        sillage_site_enabled(&opened_debug_link);
    struct object *object = handle && wanted ? object_new() : NULL;

    if (object && object_describe(object, handle)) {
        object_read_file(object, NULL);
        const union sillage_value path = {.string = object->path},
                                  has_id = {object->build_id_size != 0},
                                  has_link = {*object->debug_link != 0};
        if (site == &opened)
            BUILTIN_EMIT(site, caller, {object->base}, {object->size}, {.i = flags}, path, has_id,
                         has_link);
        else
            BUILTIN_EMIT(site, caller, {object->base}, {object->size}, {.i = namespace},
                         {.i = flags}, path, has_id, has_link);
        object_emit_details(object, &opened_build_id, &opened_debug_link, caller);
    }
    if (object)
        object_free(object);
    sillage_statedump_update(NULL);
    errno = saved;
}

SILLAGE_API void *dlopen(const char *file, int mode)
{
    char found[PATH_MAX];
    void *handle = NEXT(dlopen)(as_from(CALLER, file, found), mode);

    record_opening(&opened, file ? handle : NULL, 0, mode, CALLER);
    return handle;
}

SILLAGE_API void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
    char found[PATH_MAX];
    void *handle = NEXT(dlmopen)(nsid, as_from(CALLER, file, found), mode);

    record_opening(&opened_apart, file ? handle : NULL, nsid, mode, CALLER);
    return handle;
}

SILLAGE_API int dlclose(void *handle)
{
    BUILTIN_EMIT(&closed, CALLER, {((struct link_map *)handle)->l_addr});
    const int status = NEXT(dlclose)(handle);
    sillage_statedump_update(NULL);
    return status;
}
