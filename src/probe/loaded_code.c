#include "probe/loaded_code.h"

#include "base/hash.h"
#include "base/starts_with.h"
#include "probe/object.h"
#include "probe/syscall_ban.h"
#include "shared/prefault.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    /* A library counts again each time that it is loaded at a new address. */
    MOST_FILES = 8192,
    TEXT_SIZE = 1 << 20,
    PAGE = 4096,
    HINT_SHIFT = 14,
    HINTS = 4096,
    STRANGE_PAGES = 256,
};

/* It does not change once it is published, and none is ever freed. */
struct loaded_file {
    struct code_mapping mapping;
    struct unwind_tables tables;
    bool is_published, is_permanent;
    /* Eight bytes of its first page that tell it from a file which takes its place. */
    uint64_t mark, mark_address;
    uint64_t name_hash; /* of the loader's name for it, if the mark is not from a build id */
};

static struct loaded_code {
    uint32_t count, text_used;
    uint16_t hints[HINTS];                 /* by address, the file that was last found there */
    uint64_t strange_pages[STRANGE_PAGES]; /* where a search found no file */
    struct loaded_file files[MOST_FILES];
    struct stack_file names[MOST_FILES];
    char text[TEXT_SIZE];
} * known;

bool own_memory_read(void *out, uint64_t address, size_t size)
{
    const struct iovec to = {out, size}, from = {(void *)(uintptr_t)address, size};
    const int saved = errno;

    if (!system_calls_begin())
        return false;

    const long got = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1L, &from, 1L, 0L);
    system_calls_end();
    errno = saved;
    return got == (long)size;
}

bool own_memory_map(void **place, size_t size)
{
    const int saved = errno;

    if (!system_calls_begin())
        return false;

    void *made = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made != MAP_FAILED && !CAS(place, &(void *){NULL}, made, ACQ_REL, ACQUIRE))
        munmap(made, size);
    system_calls_end();
    errno = saved;
    return made != MAP_FAILED;
}

bool loaded_code_start(void)
{
    return LOAD(&known, ACQUIRE) || own_memory_map((void **)&known, sizeof *known);
}

const struct stack_file *loaded_code_files(void)
{
    return known->names;
}

enum loader_answer {
    LOADER_CANNOT_TELL,
    LOADER_HAS_NONE,
    LOADER_HAS_FILE,
};

/* glibc from 2.35 answers without a lock. */
static enum loader_answer ask_loader(uint64_t address, const struct link_map **entry,
                                     uint64_t *start, uint64_t *end)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;

    if (_dl_find_object((void *)(uintptr_t)address, &found) != 0)
        return LOADER_HAS_NONE;
    *entry = found.dlfo_link_map;
    *start = (uintptr_t)found.dlfo_map_start;
    *end = (uintptr_t)found.dlfo_map_end;
    return LOADER_HAS_FILE;
#else
    (void)address, (void)entry, (void)start, (void)end;
    return LOADER_CANNOT_TELL;
#endif
}

static __attribute__((noinline)) bool is_still_loaded(const struct loaded_file *file,
                                                      uint64_t address)
{
    const struct link_map *entry = NULL;
    uint64_t start = 0, end = 0, mark;
    const enum loader_answer answer = ask_loader(address, &entry, &start, &end);

    if (answer == LOADER_CANNOT_TELL)
        return own_memory_read(&mark, file->mark_address, sizeof mark) && mark == file->mark;
    if (answer == LOADER_HAS_NONE || start != file->mapping.base / PAGE * PAGE ||
        end < file->mapping.base + file->mapping.size)
        return false;
    memcpy(&mark, (const void *)(uintptr_t)file->mark_address, sizeof mark);
    return mark == file->mark &&
           (!file->name_hash ||
            file->name_hash == hash_bytes(entry->l_name, strlen(entry->l_name)));
}

static inline bool holds(const struct loaded_file *file, uint64_t address)
{
    return LOAD(&file->is_published, ACQUIRE) &&
           address - file->mapping.base < file->mapping.size &&
           (file->is_permanent || is_still_loaded(file, address));
}

bool loaded_code_is_permanent(const struct code_mapping *mapping)
{
    return known->files[mapping->file].is_permanent;
}

bool loaded_code_still_has(const struct code_mapping *mapping)
{
    return holds(&known->files[mapping->file], mapping->base);
}

bool loaded_code_surely_has(const struct code_mapping *mapping)
{
    const struct loaded_file *file = &known->files[mapping->file];
    uint64_t mark;

    return !file->name_hash && own_memory_read(&mark, file->mark_address, sizeof mark) &&
           mark == file->mark;
}

static const struct loaded_file *find_known(uint64_t address)
{
    const uint32_t count = LOAD(&known->count, RELAXED);

    for (uint32_t index = count < MOST_FILES ? count : MOST_FILES; index--;) {
        if (holds(&known->files[index], address))
            return &known->files[index];
    }
    return NULL;
}

/* False if the file has gone already. Without a build id, its length must serve. */
static bool find_mark(struct loaded_file *file, struct object *object)
{
    char *const page = (char *)object->sections;
    const size_t size = PAGE - object->base % PAGE;

    _Static_assert(sizeof object->sections >= PAGE, "the working space must hold a page");
    if (!own_memory_read(page, object->base, size))
        return false;

    const char *mark = object->build_id_size >= sizeof file->mark
                           ? memmem(page, size, object->build_id, object->build_id_size)
                           : NULL;
    if (!mark) {
        mark = page + offsetof(ElfW(Ehdr), e_shoff);
        file->name_hash = hash_bytes(object->path, strlen(object->path));
    }
    memcpy(&file->mark, mark, sizeof file->mark);
    file->mark_address = object->base + (mark - page);
    return true;
}

/* Not up to its end: on arm64 the kernel puts the vDSO between the loader's code and its data. */
static uint64_t size_with_code(const struct object *object)
{
    uint64_t end = object->base;

    for (size_t index = 0; index < object->segment_count; index++) {
        const ElfW(Phdr) *segment = &object->segments[index];

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            end = object->bias + segment->p_vaddr + segment->p_memsz;
    }
    return end - object->base;
}

static struct unwind_tables tables_of(const struct object *object)
{
    struct unwind_tables tables = {.link_address = object->base - object->bias};

    if (object->frames_address)
        tables.frames = object->frames_address - tables.link_address;
    for (size_t index = 0; index < object->segment_count; index++) {
        if (object->segments[index].p_type == PT_GNU_EH_FRAME)
            tables.index = object->segments[index].p_vaddr - tables.link_address;
    }
    for (size_t index = 0; index < object->segment_count; index++) {
        const ElfW(Phdr) *segment = &object->segments[index];
        const uint64_t start = segment->p_vaddr - tables.link_address;

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
            (tables.index ?: tables.frames) - start < segment->p_filesz) {
            tables.bytes = (const uint8_t *)(object->base + (uintptr_t)start);
            tables.start = start;
            tables.size = segment->p_filesz;
        }
    }
    return tables.bytes ? tables : (struct unwind_tables){0};
}

static const char *describe(const struct object *object)
{
    const size_t size = 2 * object->build_id_size + strlen(object->path) + 2;

    if (LOAD(&known->text_used, RELAXED) > TEXT_SIZE)
        return NULL;

    const uint32_t place = __atomic_fetch_add(&known->text_used, size, __ATOMIC_RELAXED);
    if (place > TEXT_SIZE - size)
        return NULL;

    char *out = &known->text[place];
    for (size_t at = 0; at < 2 * object->build_id_size; at++)
        *out++ = "0123456789abcdef"[object->build_id[at / 2] >> (at % 2 ? 0 : 4) & 0xf];
    *out++ = ' ';
    strcpy(out, object->path);
    return &known->text[place];
}

static bool is_of_tracer(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

    return starts_with(name, "libsillage") || starts_with(name, "liblttng-ust");
}

/* Two threads may each add the same file, which costs only the room. */
static void add_file(struct object *object, bool is_permanent)
{
    struct loaded_file model = {.is_permanent = is_permanent};

    if (size_with_code(object) > UINT32_MAX || LOAD(&known->count, RELAXED) >= MOST_FILES ||
        (!is_permanent && !find_mark(&model, object)))
        return;
    object_read_file(object, NULL);

    const char *description = describe(object);
    const uint32_t index = __atomic_fetch_add(&known->count, 1, __ATOMIC_RELAXED);
    if (!description || index >= MOST_FILES)
        return;

    struct loaded_file *file = &known->files[index];
    known->names[index] = (struct stack_file){stack_file_number(description), description};
    model.tables = tables_of(object);
    model.mapping = (struct code_mapping){
        .base = object->base,
        .size = size_with_code(object),
        .file = index,
        .is_hidden = is_of_tracer(object->path),
        /* A rebuilt file with no build id may pass for this one, and has other rules. */
        .cache_key = model.name_hash ? 0 : hash_pair(known->names[index].number, index),
        .tables = &file->tables,
    };
    *file = model;
    STORE(&file->is_published, true, RELEASE);
}

struct file_search {
    uint64_t address; /* or 0 for all files */
    bool is_past_permanent;
};

/* dlopen() adds to the end of the loader's list, so all up to the loader itself is permanent. */
static void consider(struct object *object, void *argument)
{
    struct file_search *search = argument;
    const bool is_permanent = !search->is_past_permanent;
    const uintptr_t loader = getauxval(AT_BASE);

    search->is_past_permanent |= !loader || object->base == loader;
    if (search->address ? search->address - object->base < size_with_code(object)
                        : !find_known(object->base))
        add_file(object, is_permanent || object->base == getauxval(AT_SYSINFO_EHDR));
}

static bool search_objects(uint64_t address)
{
    const int saved = errno;

    if (!system_calls_begin())
        return false;

    struct object *object = object_new();
    if (object) {
        const struct link_map vdso = {getauxval(AT_SYSINFO_EHDR), .l_name = "vdso"};
        struct file_search search = {.address = address};

        object_for_each(object, consider, &search);
        /* A static program has no list of objects. */
        if (!find_known(address ?: vdso.l_addr) && object_describe(object, &vdso))
            consider(object, &search);
        object_free(object);
    }
    system_calls_end();
    errno = saved;
    return object;
}

static __attribute__((noinline)) const struct loaded_file *find_or_learn(uint64_t address)
{
    uint64_t *const strange = &known->strange_pages[address / PAGE % STRANGE_PAGES];
    const struct link_map *entry;
    uint64_t start, end;

    if (!address || ask_loader(address, &entry, &start, &end) == LOADER_HAS_NONE)
        return NULL;

    const struct loaded_file *file = find_known(address);
    if (file || LOAD(strange, RELAXED) == address / PAGE || !search_objects(address))
        return file;
    file = find_known(address);
    if (!file)
        STORE(strange, address / PAGE, RELAXED);
    return file;
}

const struct code_mapping *loaded_code_locate(uint64_t address)
{
    uint16_t *const hint = &known->hints[(address >> HINT_SHIFT) % HINTS];
    const struct loaded_file *file = &known->files[LOAD(hint, RELAXED)];

    if (__builtin_expect(holds(file, address), true))
        return &file->mapping;
    file = find_or_learn(address);
    if (!file)
        return NULL;
    STORE(hint, file - known->files, RELAXED);
    return &file->mapping;
}

void loaded_code_prepare(bool prefaults)
{
    if (!loaded_code_start())
        return;
    search_objects(0);
    if (prefaults)
        prefault_pages(known, sizeof *known);
}
