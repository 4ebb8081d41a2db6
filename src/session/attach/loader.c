#include "session/attach/loader.h"

#include "base/starts_with.h"

#include <link.h>
#include <pthread.h>

enum {
    /* These only end the walk of a list that is being changed, or is damaged. */
    MOST_OBJECTS = 1 << 16,
    MOST_DYNAMIC_ENTRIES = 1 << 12,
    LONGEST_CHAIN = 1 << 12,
    MOST_LOADER_DATA = 1 << 16,
    /* For loading, and for changing the list. They are neighbours. */
    LOADER_LOCKS = 2,
};

extern const ElfW(Ehdr) __ehdr_start;

static struct loader_object read_object(const struct image *image, uint64_t bias, uint64_t dynamic)
{
    const struct image_mapping *mapping = image_mapping_at(image, dynamic);
    struct loader_object object = {.bias = bias, .inode = mapping ? mapping->inode : 0};
    ElfW(Dyn) entry;

    for (size_t index = 0;
         index < MOST_DYNAMIC_ENTRIES &&
         image_read(image, dynamic + index * sizeof entry, &entry, sizeof entry) && entry.d_tag;
         index++) {
        /* The loader has added the bias to these, unless they are in read-only memory. */
        const uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < bias ? bias : 0);

        if (entry.d_tag == DT_GNU_HASH)
            object.hashes = address;
        else if (entry.d_tag == DT_SYMTAB)
            object.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            object.names = address;
        else if (entry.d_tag == DT_SONAME)
            object.soname = entry.d_un.d_val;
    }
    object.soname += object.soname ? object.names : 0;
    return object;
}

static bool has_string(const struct image *image, uint64_t address, const char *wanted)
{
    AUTO_FREE char *found = image_read_string(image, address, strlen(wanted) + 1);

    return strcmp(found, wanted) == 0;
}

static bool find_symbol(const struct image *image, const struct loader_object *object,
                        const char *name, ElfW(Sym) * symbol)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } table;
    uint32_t hash = 5381, index, link = 0;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    if (!image_read(image, object->hashes, &table, sizeof table) || !table.bucket_count)
        return false;

    const uint64_t buckets =
        object->hashes + sizeof table + table.filter_words * sizeof(ElfW(Addr));
    const uint64_t chain = buckets + table.bucket_count * sizeof index;
    if (!image_read(image, buckets + hash % table.bucket_count * sizeof index, &index,
                    sizeof index))
        return false;
    for (unsigned steps = 0; index && !(link & 1) && steps < LONGEST_CHAIN; index++, steps++) {
        if (!image_read(image, chain + (index - table.first_symbol) * sizeof link, &link,
                        sizeof link))
            return false;
        if ((link | 1) == (hash | 1) &&
            image_read(image, object->symbols + index * sizeof *symbol, symbol, sizeof *symbol) &&
            symbol->st_shndx != SHN_UNDEF &&
            has_string(image, object->names + symbol->st_name, name))
            return true;
    }
    return false;
}

uint64_t loader_find(const struct image *image, const struct loader_object *object,
                     const char *name)
{
    ElfW(Sym) symbol;

    return find_symbol(image, object, name, &symbol) ? object->bias + symbol.st_value : 0;
}

/* The first segment of a type that has all of `flags`, in the object whose header is there. */
static bool find_segment(const struct image *image, uint64_t base, uint32_t type, uint32_t flags,
                         ElfW(Phdr) * segment)
{
    ElfW(Ehdr) header;

    if (!image_read(image, base, &header, sizeof header))
        return false;
    for (size_t index = 0; index < header.e_phnum; index++) {
        if (image_read(image, base + header.e_phoff + index * sizeof *segment, segment,
                       sizeof *segment) &&
            segment->p_type == type && (segment->p_flags & flags) == flags)
            return true;
    }
    return false;
}

static const struct image_mapping *find_loader_mapping(const struct image *image)
{
    VECTOR_FOR_EACH(mapping, &image->mappings) {
        const char *name = strrchr(mapping->path, '/');

        if (name && !mapping->offset && starts_with(name, "/ld-") && strstr(name, ".so"))
            return mapping;
    }
    return NULL;
}

static void read_objects(const struct image *image, uint64_t first, struct loader *loader)
{
    struct link_map entry = {.l_next = (struct link_map *)(uintptr_t)first};

    while (entry.l_next && loader->objects.count < MOST_OBJECTS &&
           image_read(image, (uintptr_t)entry.l_next, &entry, sizeof entry)) {
        const struct loader_object object = read_object(image, entry.l_addr, (uintptr_t)entry.l_ld);

        *VECTOR_ADD(&loader->objects) = object;
        if (object.soname && has_string(image, object.soname, "libc.so.6"))
            loader->libc = object;
    }
}

static bool is_recursive_mutex(const pthread_mutex_t *mutex)
{
#ifdef __GLIBC__
    static const pthread_mutex_t fresh = PTHREAD_MUTEX_INITIALIZER;

    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE && (unsigned)mutex->__data.__lock <= 2 &&
           memcmp(&mutex->__data.__list, &fresh.__data.__list, sizeof fresh.__data.__list) == 0;
#else
    return !mutex;
#endif
}

/* Its place in the loader's data changes with each release, but its looks do not. */
static uint64_t find_lock(const struct image *image, const struct loader_object *itself)
{
    ElfW(Sym) symbol;

    if (!find_symbol(image, itself, "_rtld_global", &symbol) || symbol.st_size > MOST_LOADER_DATA)
        return 0;

    const uint64_t address = itself->bias + symbol.st_value;
    AUTO_FREE char *data = allocate(symbol.st_size, 1);
    if (!image_read(image, address, data, symbol.st_size))
        return 0;
    for (size_t at = 0; at + LOADER_LOCKS * sizeof(pthread_mutex_t) <= symbol.st_size;
         at += sizeof(void *)) {
        const pthread_mutex_t *locks = (const void *)(data + at);

        if (is_recursive_mutex(&locks[0]) && is_recursive_mutex(&locks[1]))
            return address + at;
    }
    return 0;
}

/* The kernel may be in the middle of an exec, and have no loader mapped yet. */
static bool has_started(const struct image *image)
{
    AUTO_FREE char *command = procfs_command(procfs_living_thread(image->pid));

    return *command && procfs_state(image->pid) != 'D' && image->mappings.count > 1;
}

static struct error *explain_library(const struct image *image, const char *what)
{
    AUTO_FREE char *who = procfs_describe(image->pid);

    return error_remedy(error_new("%s %s, so no library can be loaded into it", who, what),
                        "--sample, and the program's own tracepoints, need none.");
}

struct error *loader_read(const struct image *image, struct loader *loader)
{
    const struct image_mapping *mapping = find_loader_mapping(image);
    ElfW(Ehdr) header;
    ElfW(Phdr) dynamic;
    struct r_debug debug;

    if (!mapping || !image_read(image, mapping->start, &header, sizeof header))
        return error_code(explain_library(image, "is linked statically"),
                          has_started(image) ? 0 : IMAGE_MAY_SETTLE);
    if (memcmp(&header, &__ehdr_start, EI_VERSION) != 0 ||
        header.e_machine != __ehdr_start.e_machine)
        return explain_library(image, "is built for another processor than Sillage is");
    if (find_segment(image, mapping->start, PT_DYNAMIC, 0, &dynamic))
        loader->itself = read_object(image, mapping->start, mapping->start + dynamic.p_vaddr);
    if (!loader_find(image, &loader->itself, "_rtld_global"))
        return explain_library(image, "does not use glibc");

    const uint64_t address = loader_find(image, &loader->itself, "_r_debug");
    const bool is_settled = image_read(image, address, &debug, sizeof debug) && debug.r_map &&
                            debug.r_state == RT_CONSISTENT;
    if (is_settled)
        read_objects(image, (uintptr_t)debug.r_map, loader);
    if (!loader->libc.inode)
        return error_code(explain_library(image, is_settled ? "does not use glibc"
                                                            : "is busy loading its own libraries"),
                          IMAGE_MAY_SETTLE);
    loader->debug_state = address + offsetof(struct r_debug, r_state);
    loader->lock = find_lock(image, &loader->itself);
    if (!loader_find(image, &loader->libc, "dlopen"))
        return explain_library(image, "has a glibc older than 2.34");
    return loader->lock ? NULL : explain_library(image, "has a loader that Sillage does not know");
}

void loader_clear(struct loader *loader)
{
    VECTOR_FREE(&loader->objects);
    *loader = (struct loader){0};
}

bool loader_has_library(const struct image *image, const struct loader *loader, const char *soname)
{
    VECTOR_FOR_EACH(object, &loader->objects) {
        if (object->soname && has_string(image, object->soname, soname))
            return true;
    }
    return false;
}

bool loader_is_busy(const struct image *image, const struct loader *loader)
{
    int state, word;

    for (size_t index = 0; index < LOADER_LOCKS; index++) {
        if (!image_read(image, loader->lock + index * sizeof(pthread_mutex_t), &word,
                        sizeof word) ||
            word)
            return true;
    }
    return !image_read(image, loader->debug_state, &state, sizeof state) || state != RT_CONSISTENT;
}

static uint64_t spare_code_of(const struct image *image, const struct loader_object *object,
                              size_t size)
{
    const uint64_t page = sysconf(_SC_PAGESIZE);
    ElfW(Phdr) code;

    VECTOR_FOR_EACH(mapping, &image->mappings) {
        if (mapping->inode != object->inode || mapping->offset || mapping->start < object->bias ||
            !find_segment(image, mapping->start, PT_LOAD, PF_X, &code))
            continue;

        const uint64_t end = object->bias + code.p_vaddr + code.p_memsz;
        const uint64_t spare = ((end + page - 1) / page * page - size) & -UINT64_C(16);
        const struct image_mapping *holder = image_mapping_at(image, spare);
        return spare >= end && holder && holder->is_code ? spare : 0;
    }
    return 0;
}

uint64_t loader_find_spare_code(const struct image *image, const struct loader *loader, size_t size)
{
    return spare_code_of(image, &loader->itself, size)
               ?: spare_code_of(image, &loader->libc, size)
                      ?: spare_code_of(image, loader->objects.items, size);
}
