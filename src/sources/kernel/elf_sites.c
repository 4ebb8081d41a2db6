#include "sources/kernel/elf_sites.h"

#include "base/nearest.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdbool.h>

#define SDT_NOTE_TYPE 3

#define LIBELF_FUNCTIONS(X) \
    X(elf_begin)            \
    X(elf_end)              \
    X(elf_getdata)          \
    X(elf_kind)             \
    X(elf_nextscn)          \
    X(elf_strptr)           \
    X(elf_version)          \
    X(gelf_fsize)           \
    X(gelf_getnote)         \
    X(gelf_getphdr)         \
    X(gelf_getshdr)         \
    X(gelf_getsym)

/* Linked in the usual way, it would add a third to the time that every command takes to start. */
static struct {
#define MEMBER(name) __typeof__(name) *name;
    LIBELF_FUNCTIONS(MEMBER)
} libelf;

static struct error *load_libelf(void)
{
    void *library = dlopen("libelf.so.1", RTLD_NOW);

    if (!library)
        return error_remedy(error_new("Cannot read ELF files: %s", dlerror()),
                            "Install libelf, which Debian calls libelf1.");
#define LOOK_UP(name) libelf.name = dlsym(library, #name);
    LIBELF_FUNCTIONS(LOOK_UP)
    libelf.elf_version(EV_CURRENT);
    return NULL;
}

static void close_elf(Elf *elf)
{
    libelf.elf_end(elf);
}
DEFINE_CLEANUP(Elf *, close_elf)

struct search {
    Elf *elf;
    const char *provider; /* NULL for a function */
    struct nearest name;
    bool indirect; /* the name is that of an IFUNC */
    struct elf_sites *found;
};

/* Gives 0 for an address that is not loaded from the file. */
static uint64_t file_offset(Elf *elf, uint64_t address)
{
    GElf_Phdr segment;

    for (int at = 0; libelf.gelf_getphdr(elf, at, &segment); at++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return 0;
}

static void add_site(struct search *search, uint64_t address, uint64_t semaphore)
{
    const struct elf_site site = {file_offset(search->elf, address),
                                  semaphore ? file_offset(search->elf, semaphore) : 0};

    VECTOR_FOR_EACH(known, &search->found->sites)
        if (known->offset == site.offset)
            return;
    if (site.offset)
        *VECTOR_ADD(&search->found->sites) = site;
}

static void search_symbols(struct search *search, Elf_Data *data, size_t names)
{
    GElf_Sym symbol;

    for (int at = 0; libelf.gelf_getsym(data, at, &symbol); at++) {
        const char *name = libelf.elf_strptr(search->elf, names, symbol.st_name);
        const int type = GELF_ST_TYPE(symbol.st_info);

        if (!name || symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC))
            continue;
        if (strcmp(name, search->name.typed) != 0)
            nearest_offer(&search->name, name);
        else if (type == STT_FUNC)
            add_site(search, symbol.st_value, 0);
        else
            search->indirect = true;
    }
}

/* A note has the addresses of the probe, of a base and of the semaphore, then its two names. */
static void search_notes(struct search *search, Elf_Data *data)
{
    const char *bytes = data->d_buf;
    uintptr_t addresses[3];
    size_t owner, content;
    GElf_Nhdr note;

    for (size_t at = 0; (at = libelf.gelf_getnote(data, at, &note, &owner, &content));) {
        if (note.n_type != SDT_NOTE_TYPE || note.n_namesz != sizeof "stapsdt" ||
            memcmp(bytes + owner, "stapsdt", sizeof "stapsdt") != 0 ||
            note.n_descsz <= sizeof addresses)
            continue;

        const char *provider = bytes + content + sizeof addresses;
        const char *end = bytes + content + note.n_descsz;
        const char *name = provider + strnlen(provider, end - provider) + 1;

        if (name >= end || end[-1] || strcmp(provider, search->provider) != 0)
            continue;
        memcpy(addresses, bytes + content, sizeof addresses);
        if (strcmp(name, search->name.typed) == 0)
            add_site(search, addresses[0], addresses[2]);
        else
            nearest_offer(&search->name, name);
    }
}

static struct error *explain_absence(const struct search *search, const char *path)
{
    const char *name = search->name.typed;

    if (search->indirect)
        return error_remedy(
            error_new("`%s` in %s only picks an implementation for the processor", name, path),
            "Probe the implementation, or a caller.");

    struct error *error =
        search->provider ? error_new("%s has no SDT probe `%s:%s`", path, search->provider, name)
                         : error_new("%s has no function `%s`", path, name);

    if (search->name.best)
        return error_remedy(error, "Did you mean `%s`?", search->name.best);
    if (search->provider)
        return error_remedy(error, "`readelf --notes` lists a file's probes.");
    return error_remedy(error, "`nm` and `nm --dynamic` list a file's functions. Give a C++ name "
                               "as it is mangled, and a library's function in that library.");
}

struct error *elf_sites_find(const struct probe_location *location, struct elf_sites *found)
{
    const char *path = location->binary;
    const bool sdt = location->provider;
    struct search search = {
        .provider = location->provider, .name.typed = location->symbol, .found = found};

    found->file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (found->file < 0)
        return error_system(errno, "Cannot open %s", path);
    TRY(load_libelf());

    AUTO(close_elf) Elf *elf = search.elf = libelf.elf_begin(found->file, ELF_C_READ, NULL);

    if (libelf.elf_kind(elf) != ELF_K_ELF)
        return error_remedy(error_new("%s is not an ELF file", path),
                            "Name a compiled program or a shared library, not a script.");
    if (sdt && libelf.gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT) != sizeof(uintptr_t))
        return error_new("%s is for another word size, so its SDT probes cannot be read", path);
    for (Elf_Scn *section = NULL; (section = libelf.elf_nextscn(elf, section));) {
        GElf_Shdr header;

        if (!libelf.gelf_getshdr(section, &header))
            continue;

        const bool symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
        const bool wanted = sdt ? header.sh_type == SHT_NOTE : symbols;
        Elf_Data *data = wanted ? libelf.elf_getdata(section, NULL) : NULL;

        if (data && sdt)
            search_notes(&search, data);
        else if (data)
            search_symbols(&search, data, header.sh_link);
    }
    return found->sites.count ? NULL : explain_absence(&search, path);
}

void elf_sites_free(struct elf_sites *found)
{
    close_cleanup(&found->file);
    VECTOR_FREE(&found->sites);
}
