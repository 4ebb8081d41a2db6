#include "probe/statedump.h"

#include "probe/held_files.h"
#include "probe/object.h"
#include "probe/syscall_ban.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define HERE __builtin_return_address(0)

BUILTIN_EVENT(dump_start, "lttng_ust_statedump:start", SILLAGE_TRACE);
BUILTIN_EVENT(dump_procname, "lttng_ust_statedump:procname", SILLAGE_TRACE,
              BUILTIN_FIELD(procname, SIGNED, 1, .shape = SILLAGE_SHAPE_ARRAY, .count = 17,
                            .flags = SILLAGE_FIELD_TEXT));
BUILTIN_EVENT(dump_object, "lttng_ust_statedump:bin_info", SILLAGE_TRACE, BUILTIN_ADDRESS(baddr),
              BUILTIN_SIZE(memsz), BUILTIN_STRING(path), BUILTIN_FLAG(is_pic),
              BUILTIN_FLAG(has_build_id), BUILTIN_FLAG(has_debug_link));
OBJECT_DETAIL_EVENTS(dump, "lttng_ust_statedump");
BUILTIN_EVENT(dump_end, "lttng_ust_statedump:end", SILLAGE_TRACE);

BUILTIN_EVENT(lib_load, "lttng_ust_lib:load", SILLAGE_TRACE, BUILTIN_ADDRESS(baddr),
              BUILTIN_SIZE(memsz), BUILTIN_STRING(path), BUILTIN_FLAG(has_build_id),
              BUILTIN_FLAG(has_debug_link));
OBJECT_DETAIL_EVENTS(lib, "lttng_ust_lib");
BUILTIN_EVENT(lib_unload, "lttng_ust_lib:unload", SILLAGE_TRACE, BUILTIN_ADDRESS(baddr));

/* The objects that traces have been told of. */
static struct {
    pid_t holder; /* the process in which a thread is using the rest; nobody ever waits for it */
    size_t count;
    struct announced {
        uintptr_t base;
        size_t size;
        uint64_t identity;
        bool present;
    } objects[OBJECT_MAX_COUNT + 1];
} announced;

static bool without_objects, without_name;

void statedump_register(void)
{
    without_objects = secure_getenv("LTTNG_UST_WITHOUT_BADDR_STATEDUMP");
    without_name = secure_getenv("LTTNG_UST_WITHOUT_PROCNAME_STATEDUMP");
    held_files_start();
    BUILTIN_REGISTER(&dump_start, &dump_procname, &dump_object, &dump_build_id, &dump_debug_link,
                     &dump_end, &lib_load, &lib_build_id, &lib_debug_link, &lib_unload);
}

/* A holder in another process is a thread that the fork left behind. */
static bool hold_announced(void)
{
    const pid_t own = getpid();

    return __atomic_exchange_n(&announced.holder, own, __ATOMIC_ACQUIRE) != own;
}

static void release_announced(void)
{
    STORE(&announced.holder, 0, RELEASE);
}

static void forget(struct announced *entry)
{
    BUILTIN_EMIT(&lib_unload, HERE, {entry->base});
    *entry = announced.objects[--announced.count];
}

/* True if the object is new. What it has replaced in memory is unloaded first. */
static bool remember(const struct object *object)
{
    const uint64_t identity = object_identity(object);

    for (size_t index = announced.count; index--;) {
        struct announced *entry = &announced.objects[index];

        if (entry->base == object->base && entry->identity == identity) {
            entry->present = true;
            return false;
        }
    }
    /* One that this survey has seen only has a gap for it, as arm64's loader has for the vDSO. */
    for (size_t index = announced.count; index--;) {
        struct announced *entry = &announced.objects[index];

        if (!entry->present && entry->base < object->base + object->size &&
            object->base < entry->base + entry->size)
            forget(entry);
    }
    if (announced.count <= OBJECT_MAX_COUNT)
        announced.objects[announced.count++] =
            (struct announced){object->base, object->size, identity, true};
    return true;
}

static void dump(struct object *object, void *holds_announced)
{
    if (*(bool *)holds_announced)
        remember(object);
    object_read_file(object, held_files_send);
    BUILTIN_EMIT(&dump_object, HERE, {object->base}, {object->size}, {.string = object->path},
                 {object->is_pic}, {object->build_id_size != 0}, {*object->debug_link != 0});
    object_emit_details(object, &dump_build_id, &dump_debug_link, HERE);
}

static void announce_if_new(struct object *object, void *unused)
{
    (void)unused;
    if (!remember(object))
        return;
    object_read_file(object, held_files_send);
    BUILTIN_EMIT(&lib_load, HERE, {object->base}, {object->size}, {.string = object->path},
                 {object->build_id_size != 0}, {*object->debug_link != 0});
    object_emit_details(object, &lib_build_id, &lib_debug_link, HERE);
}

static void survey(void (*visit)(struct object *, void *), bool holds_announced)
{
    struct object *object = object_new();

    if (!object)
        return;
    for (size_t index = 0; holds_announced && index < announced.count; index++)
        announced.objects[index].present = false;
    if (object_for_each(object, visit, &holds_announced) && holds_announced)
        for (size_t index = announced.count; index--;)
            if (!announced.objects[index].present)
                forget(&announced.objects[index]);
    object_free(object);
}

static bool changes_are_wanted(void)
{
    return sillage_site_enabled(&lib_load) || sillage_site_enabled(&lib_unload) ||
           sillage_site_enabled(&lib_build_id) || sillage_site_enabled(&lib_debug_link);
}

void statedump_emit(void)
{
    const int saved = errno;
    char name[17] = "";

    BUILTIN_EMIT(&dump_start, HERE, {0});
    if (!without_name && sillage_site_enabled(&dump_procname) && !prctl(PR_GET_NAME, name, 0, 0, 0))
        BUILTIN_EMIT(&dump_procname, HERE, {.elements = name});
    if (!without_objects &&
        (sillage_site_enabled(&dump_object) || sillage_site_enabled(&dump_build_id) ||
         sillage_site_enabled(&dump_debug_link) || changes_are_wanted())) {
        const bool held = hold_announced();

        survey(dump, held);
        if (held)
            release_announced();
    }
    BUILTIN_EMIT(&dump_end, HERE, {0});
    errno = saved;
}

static bool update(const void *address)
{
    bool known = false;

    if (!hold_announced())
        return false;
    for (size_t index = 0; index < announced.count && !known; index++)
        known = (uintptr_t)address - announced.objects[index].base < announced.objects[index].size;
    if (!known)
        survey(announce_if_new, true);
    release_announced();
    return true;
}

int sillage_statedump_update(const void *address)
{
    const int saved = errno;

    if (without_objects || !changes_are_wanted() || !system_calls_begin())
        return true;

    const bool is_done = update(address);
    system_calls_end();
    errno = saved;
    return is_done;
}
