#include "sources/attach/slots.h"

#include "base/starts_with.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__aarch64__)
#define RELOCATION_OF_CALL R_AARCH64_JUMP_SLOT
#define RELOCATION_OF_ADDRESS R_AARCH64_GLOB_DAT
#define RELOCATION_OF_DATA R_AARCH64_ABS64
#else
#define RELOCATION_OF_CALL R_X86_64_JUMP_SLOT
#define RELOCATION_OF_ADDRESS R_X86_64_GLOB_DAT
#define RELOCATION_OF_DATA R_X86_64_64
#endif

/* A library has a dozen or two. */
enum {
    MOST_SLOTS = 1 << 16
};

struct slot_search {
    const struct wrapped_function *functions;
    size_t function_count;
    struct patch_site_list *list;
};

struct relocated_object {
    const struct dl_phdr_info *info;
    const ElfW(Sym) * symbols;
    const char *names, *soname;
    struct {
        const Elf64_Rela *start;
        size_t size;
    } tables[2];
    /* It was loaded with RTLD_DEEPBIND, say, so its unbound calls may be meant for other functions.
     */
    bool binds_elsewhere;
};

static bool is_within(const struct dl_phdr_info *info, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD &&
            address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static struct relocated_object describe(const struct dl_phdr_info *info)
{
    struct relocated_object object = {.info = info};
    const ElfW(Dyn) *entry = NULL;
    size_t soname = 0;

    for (size_t index = 0; index < info->dlpi_phnum; index++) {
        if (info->dlpi_phdr[index].p_type == PT_DYNAMIC)
            entry = (const void *)(info->dlpi_addr + info->dlpi_phdr[index].p_vaddr);
    }
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        const ElfW(Addr) value = entry->d_un.d_ptr;
        const void *table =
            (const void *)(value < info->dlpi_addr ? info->dlpi_addr + value : value);

        if (entry->d_tag == DT_SYMTAB)
            object.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            object.names = table;
        else if (entry->d_tag == DT_SONAME)
            soname = value;
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            object.tables[entry->d_tag == DT_JMPREL].start = table;
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            object.tables[entry->d_tag == DT_PLTRELSZ].size = value;
    }
    object.soname = soname ? object.names + soname : "";
    return object;
}

static void add_slot(struct slot_search *search, uintptr_t address, uintptr_t old, uintptr_t new)
{
    if (search->list->count < MOST_SLOTS) {
        struct patch_site *site = &search->list->sites[search->list->count++];

        *site = (struct patch_site){.address = address, .size = sizeof address};
        memcpy(site->old_bytes, &old, sizeof old);
        memcpy(site->new_bytes, &new, sizeof new);
    }
}

static const struct wrapped_function *wrapped_by(const struct slot_search *search,
                                                 const struct relocated_object *object,
                                                 const Elf64_Rela *relocation)
{
    const unsigned type = ELF64_R_TYPE(relocation->r_info);

    if ((type != RELOCATION_OF_CALL && type != RELOCATION_OF_ADDRESS &&
         type != RELOCATION_OF_DATA) ||
        relocation->r_addend || relocation->r_offset % sizeof(uintptr_t))
        return NULL;

    const char *name = object->names + object->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
    for (size_t index = 0; index < search->function_count; index++) {
        const struct wrapped_function *function = &search->functions[index];

        if (*name == *function->name && strcmp(name, function->name) == 0)
            return function;
    }
    return NULL;
}

static bool is_in_preload(uintptr_t address)
{
    Dl_info place;

    return dladdr((void *)address, &place) && (strstr(place.dli_fname, "/liblttng-ust-") ||
                                               strcmp(place.dli_fname, NAME_OF_COPY) == 0);
}

static void examine(struct slot_search *search, struct relocated_object *object,
                    const Elf64_Rela *relocation, bool lists)
{
    const struct wrapped_function *function = wrapped_by(search, object, relocation);
    const uintptr_t address = object->info->dlpi_addr + relocation->r_offset;
    const uintptr_t value = function ? __atomic_load_n((uintptr_t *)address, __ATOMIC_RELAXED) : 0;
    const bool is_call = ELF64_R_TYPE(relocation->r_info) == RELOCATION_OF_CALL;

    if (!function)
        return;

    const bool is_unbound = is_call && value != function->real && is_within(object->info, value);
    const bool is_ours = value == function->real || value == function->wrapper;
    /* A recorder that was killed may have left the wrapper of another preload there. */
    const bool is_left_over = !is_ours && !is_unbound && is_in_preload(value);
    if (!lists) {
        object->binds_elsewhere |= is_call && !is_unbound && !is_ours && !is_left_over;
        return;
    }
    if (is_left_over || (is_unbound && !object->binds_elsewhere))
        add_slot(search, address, value, function->wrapper);
    if (is_ours || (is_unbound && !object->binds_elsewhere))
        add_slot(search, address, function->real, function->wrapper);
}

static int search_object(struct dl_phdr_info *info, size_t size, void *search)
{
    struct relocated_object object = describe(info);

    (void)size;
    if (starts_with(object.soname, "libsillage") || starts_with(object.soname, "liblttng-ust"))
        return 0;
    for (int lists = false; lists <= true; lists++) {
        for (size_t table = 0; table < 2; table++) {
            for (size_t index = 0; index < object.tables[table].size / sizeof(Elf64_Rela); index++)
                examine(search, &object, &object.tables[table].start[index], lists);
        }
    }
    return 0;
}

const struct patch_site_list *slots_list(const struct wrapped_function *functions, size_t count)
{
    static struct patch_site_list *list;
    const size_t size = sizeof *list + MOST_SLOTS * sizeof *list->sites;

    if (list)
        munmap(list, size);
    list = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                0);
    if (list == MAP_FAILED)
        return list = NULL;
    dl_iterate_phdr(search_object, &(struct slot_search){functions, count, list});
    return list->count < MOST_SLOTS ? list : NULL;
}
