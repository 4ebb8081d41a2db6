#include "sources/preload/runtime_code.h"

#include "base/starts_with.h"
#include "probe/object.h"
#include "probe/private.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* No call instruction starts so near a function's edge that its granule is another's. */
    GRANULE = 4,
    /* Code outside any object, such as a JIT compiler's, is noted in pieces of this size. */
    PIECE_SIZE = 4096,
};

/* Only `generation` changes once it is published, and none is ever freed. */
struct code_range {
    uint32_t generation; /* in which it was last seen loaded; 0 until it is published */
    uintptr_t base;
    size_t size;
    uint64_t identity;
    enum code_kind kind;
    uint8_t *runtime_granules; /* a bit for each, or NULL */
};

static struct code_range ranges[OBJECT_MAX_COUNT];
static size_t range_count;
static uint32_t generation = 1;

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

#define STARTS_WITH_ANY(text, ...) starts_with_any(text, (const char *const[]){__VA_ARGS__, NULL})

static enum code_kind kind_of_file(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

    if (STARTS_WITH_ANY(name, "libstdc++.", "libstdc++-", "libc++.", "libc++abi.", "libgcc_s",
                        "libjemalloc", "libtcmalloc", "libmimalloc", "libasan.", "libtsan.",
                        "liblttng-ust", "libsillage"))
        return CODE_OF_RUNTIME;
    return STARTS_WITH_ANY(name, "libc.so", "libc-2.", "libpthread", "ld-linux", "ld-2.")
               ? CODE_OF_LIBC
               : CODE_OF_PROGRAM;
}

/* `name` follows the _Z of the Itanium ABI, which Rust's legacy names use too. */
static bool is_mangled_in_runtime(const char *name)
{
    if (STARTS_WITH_ANY(name, "nw", "na", "dl", "da"))
        return true;
    /* Local, nested, static and qualified names start with these. */
    name += strspn(name, "ZNLKVRO");

    const char *const word = name + strspn(name, "0123456789");
    if (!(*name == 'S' && name[1] && strchr("tabsiod", name[1])) &&
        !STARTS_WITH_ANY(word, "__gnu_cxx", "__cxxabiv1", "__gthread_", "_$LT$alloc..",
                         "_$LT$std..", "_$LT$core..") &&
        !STARTS_WITH_ANY(name, "5alloc", "3std", "4core"))
        return false;
    /* These run a thread's or a std::function's body, which the compiler puts inside them. */
    return !strstr(name, "6_M_run") && !strstr(name, "9_M_invoke") && !strstr(name, "6__func") &&
           !strstr(name, "14__thread_proxy") && !strstr(name, "begin_short_backtrace");
}

/* In Rust's v0 names the crate comes first, after the tags of the path and before a hash's end. */
static bool is_of_rust_runtime(const char *name)
{
    const char *hash_end = strstr(name, "Cs") ? strchr(strstr(name, "Cs"), '_') : NULL;

    return hash_end && STARTS_WITH_ANY(hash_end + 1, "5alloc", "3std", "4core", "7___rustc") &&
           !strstr(name, "begin_short_backtrace");
}

static bool is_runtime_function(const char *name, enum code_kind home)
{
    if (home == CODE_OF_LIBC)
        return STARTS_WITH_ANY(name, "strdup", "strndup", "wcsdup", "reallocarray", "getdelim");
    if (starts_with(name, "_Z"))
        return is_mangled_in_runtime(name + 2);
    if (starts_with(name, "_R"))
        return is_of_rust_runtime(name);
    return STARTS_WITH_ANY(name, "__cxa_allocate", "__cxa_guard", "__rdl_", "__rust_");
}

static void mark(struct code_range *range, uintptr_t offset, size_t size)
{
    if (offset >= range->size || size > range->size - offset)
        return;
    if (!range->runtime_granules) {
        void *bits = mmap(NULL, range->size / GRANULE / 8 + 1, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (bits == MAP_FAILED)
            return;
        range->runtime_granules = bits;
    }
    for (size_t at = (offset + GRANULE - 1) / GRANULE; at * GRANULE < offset + size; at++)
        range->runtime_granules[at / 8] |= 1 << at % 8;
}

static bool lies_within(size_t size, uint64_t offset, uint64_t length)
{
    return offset <= size && length <= size - offset;
}

static void mark_functions(struct code_range *range, const struct object *object, const char *file,
                           size_t size)
{
    const ElfW(Ehdr) *header = (const void *)file;
    const size_t segments_size = object->segment_count * sizeof *object->segments;

    /* The file at that path may no longer be the one that was loaded. */
    if (size < sizeof *header || !lies_within(size, header->e_phoff, segments_size) ||
        memcmp(file + header->e_phoff, object->segments, segments_size) != 0 ||
        !lies_within(size, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
        return;

    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) ||
            table->sh_link >= header->e_shnum)
            continue;

        const ElfW(Shdr) *names = &sections[table->sh_link];
        if (!lies_within(size, table->sh_offset, table->sh_size) || !names->sh_size ||
            !lies_within(size, names->sh_offset, names->sh_size) ||
            file[names->sh_offset + names->sh_size - 1])
            continue;

        const ElfW(Sym) *symbol = (const void *)(file + table->sh_offset);
        for (size_t left = table->sh_size / sizeof *symbol; left--; symbol++) {
            if (ELF32_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
                symbol->st_name < names->sh_size &&
                is_runtime_function(file + names->sh_offset + symbol->st_name, range->kind))
                mark(range, object->bias + symbol->st_value - object->base, symbol->st_size);
        }
    }
}

/* The C library's open() and close() are cancellation points. */
static void read_symbols(struct code_range *range, const struct object *object)
{
    const int file =
        syscall(SYS_openat, AT_FDCWD, object->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (file < 0)
        return;

    const off_t size = lseek(file, 0, SEEK_END);
    void *bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;

    syscall(SYS_close, file);
    if (bytes == MAP_FAILED)
        return;
    mark_functions(range, object, bytes, size);
    munmap(bytes, size);
}

struct range_search {
    uintptr_t address;
    uint32_t generation;
    struct code_range *found;
};

static size_t ranges_in_use(void)
{
    const size_t count = __atomic_load_n(&range_count, __ATOMIC_RELAXED);

    return count < OBJECT_MAX_COUNT ? count : OBJECT_MAX_COUNT;
}

/* Two threads may each add the same object, which costs only the room. */
static struct code_range *add_range(struct code_range model)
{
    const size_t index = __atomic_fetch_add(&range_count, 1, __ATOMIC_RELAXED);

    if (index >= OBJECT_MAX_COUNT)
        return NULL;
    memcpy(&ranges[index].base, &model.base, sizeof model - offsetof(struct code_range, base));
    return &ranges[index];
}

static void consider(struct object *object, void *argument)
{
    struct range_search *search = argument;

    if (search->address - object->base >= object->size)
        return;

    const uint64_t identity = object_identity(object);
    for (struct code_range *range = ranges; range < ranges + ranges_in_use(); range++) {
        if (__atomic_load_n(&range->generation, __ATOMIC_ACQUIRE) && range->base == object->base &&
            range->identity == identity) {
            search->found = range;
            return;
        }
    }

    struct code_range *range = search->found =
        add_range((struct code_range){.base = object->base,
                                      .size = object->size,
                                      .identity = identity,
                                      .kind = kind_of_file(object->path)});
    if (range && range->kind != CODE_OF_RUNTIME) {
        object_read_file(object, NULL);
        read_symbols(range, object);
    }
}

static void search_objects(void *argument)
{
    struct range_search *search = argument;
    struct object *object = object_new();

    if (!object)
        return;
    if (object_for_each(object, consider, search) && !search->found)
        search->found = add_range((struct code_range){
            .base = search->address / PIECE_SIZE * PIECE_SIZE, .size = PIECE_SIZE});
    object_free(object);
    if (search->found)
        __atomic_store_n(&search->found->generation, search->generation, __ATOMIC_RELEASE);
}

enum code_kind runtime_code_classify(uintptr_t address)
{
    struct range_search search = {address, __atomic_load_n(&generation, __ATOMIC_RELAXED), NULL};
    const size_t count = ranges_in_use();

    for (struct code_range *range = ranges; range < ranges + count && !search.found; range++)
        if (__atomic_load_n(&range->generation, __ATOMIC_ACQUIRE) == search.generation &&
            address - range->base < range->size)
            search.found = range;
    if (!search.found && count < OBJECT_MAX_COUNT)
        sillage_private_make_system_calls(search_objects, &search);

    const struct code_range *range = search.found;
    if (!range)
        return CODE_OF_PROGRAM;

    const size_t granule = (address - range->base) / GRANULE;
    if (range->runtime_granules && range->runtime_granules[granule / 8] & 1 << granule % 8)
        return range->kind == CODE_OF_LIBC ? CODE_OF_RUNTIME : CODE_OF_TEMPLATE;
    return range->kind;
}

void runtime_code_forget(void)
{
    __atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
}
