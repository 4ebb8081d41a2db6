#include "sources/patch/planner/image.h"

#include "base/starts_with.h"
#include "sources/patch/plan.h"
#include "sources/patch/planner/instruction.h"
#include "sources/patch/runtimes.h"

#include <libelf.h>
#include <sys/param.h>

enum {
    VERSION_NUMBER_MASK = 0x7fff
};

struct elf_reading {
    struct elf_image *image;
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    Elf_Scn *versions, *needed_versions;
    VECTOR(const char *) libraries; /* by the number of a version */
};

const struct image_range *image_range_at(const image_range_vector *ranges, uint64_t address)
{
    VECTOR_FOR_EACH(range, ranges)
        if (address - range->address < range->size)
            return range;
    return NULL;
}

const uint8_t *image_bytes(const struct elf_image *image, uint64_t address, size_t size)
{
    const struct image_range *segment = image_range_at(&image->segments, address);

    if (!segment || size > segment->size - (address - segment->address))
        return NULL;
    return segment->bytes + (address - segment->address);
}

static struct error *read_segments(const struct elf_reading *file)
{
    struct elf_image *image = file->image;
    const Elf64_Phdr *segments = elf64_getphdr(file->elf);
    size_t count = 0;

    if (!segments || elf_getphdrnum(file->elf, &count) != 0)
        return error_new("It has no segments");
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_filesz > file->size || segment->p_offset > file->size - segment->p_filesz)
            return error_new("It is cut short");

        const uint8_t *bytes = file->bytes + segment->p_offset;
        image->fingerprint = fingerprint_segment(image->fingerprint, segment, bytes);
        if (segment->p_type == PT_LOAD && !image->segments.count)
            image->base = segment->p_vaddr;

        const uint64_t address = segment->p_vaddr - image->base;
        if (segment->p_type == PT_GNU_EH_FRAME)
            image->frame_index = address;
        if (segment->p_type != PT_LOAD)
            continue;
        if (address > INT32_MAX || address + segment->p_filesz > INT32_MAX)
            return error_new("It is larger than 2 GiB");
        *VECTOR_ADD(&image->segments) =
            (struct image_range){address, segment->p_filesz, bytes, segment->p_flags & PF_X};
        image->size = MAX(image->size, address + segment->p_filesz);
    }
    return NULL;
}

static const void *contents(Elf_Scn *section, size_t item_size, size_t *count)
{
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    *count = data && data->d_buf ? data->d_size / item_size : 0;
    return *count ? data->d_buf : NULL;
}

static const char *text_at(const struct elf_reading *file, size_t table, size_t offset)
{
    return elf_strptr(file->elf, table, offset) ?: "";
}

static void read_symbols(const struct elf_reading *file, Elf_Scn *section)
{
    struct elf_image *image = file->image;
    size_t count;
    const Elf64_Sym *symbols = contents(section, sizeof *symbols, &count);

    for (size_t index = 0; index < count; index++) {
        const Elf64_Sym *symbol = &symbols[index];
        const char *name = text_at(file, elf64_getshdr(section)->sh_link, symbol->st_name);
        const bool is_global = ELF64_ST_BIND(symbol->st_info) != STB_LOCAL;

        if (symbol->st_shndx == SHN_UNDEF)
            continue;
        image->runtime = image->runtime ?: runtime_with_symbol(name);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            image_bytes(image, symbol->st_value - image->base, symbol->st_size))
            *VECTOR_ADD(&image->functions) = (struct image_symbol){
                symbol->st_value - image->base, symbol->st_size, name, is_global};
    }
}

static void read_needed_versions(struct elf_reading *file)
{
    size_t size;
    const char *bytes = contents(file->needed_versions, 1, &size);

    for (size_t at = 0; at + sizeof(Elf64_Verneed) <= size;) {
        const Elf64_Verneed *library = (const void *)(bytes + at);
        const char *name =
            text_at(file, elf64_getshdr(file->needed_versions)->sh_link, library->vn_file);

        for (size_t place = at + library->vn_aux; place + sizeof(Elf64_Vernaux) <= size;) {
            const Elf64_Vernaux *version = (const void *)(bytes + place);

            while (file->libraries.count <= version->vna_other)
                VECTOR_ADD(&file->libraries);
            file->libraries.items[version->vna_other] = name;
            place += version->vna_next ?: size;
        }
        at += library->vn_next ?: size;
    }
}

static void read_imports(const struct elf_reading *file, Elf_Scn *section)
{
    Elf_Scn *table = elf_getscn(file->elf, elf64_getshdr(section)->sh_link);
    size_t count, symbol_count, version_count;
    const Elf64_Rela *relocations = contents(section, sizeof *relocations, &count);
    const Elf64_Sym *symbols = contents(table, sizeof *symbols, &symbol_count);
    const Elf64_Versym *versions = contents(file->versions, sizeof *versions, &version_count);

    for (size_t index = 0; index < count; index++) {
        const size_t number = ELF64_R_SYM(relocations[index].r_info);
        const size_t version = number < version_count ? versions[number] & VERSION_NUMBER_MASK : 0;
        const char *library = version < file->libraries.count ? file->libraries.items[version] : "";

        if (machine_fills_slot(ELF64_R_TYPE(relocations[index].r_info)) && number < symbol_count &&
            symbols[number].st_shndx == SHN_UNDEF)
            *VECTOR_ADD(&file->image->imports) = (struct image_import){
                relocations[index].r_offset - file->image->base,
                text_at(file, elf64_getshdr(table)->sh_link, symbols[number].st_name),
                library ?: ""};
    }
}

/* GNU ld writes a relocation's addend in its place too. Other linkers leave zero there. */
static void read_patchable_entries(const struct elf_reading *file, const struct image_range *list)
{
    struct elf_image *image = file->image;

    for (size_t at = 0; at + sizeof(uint64_t) <= list->size; at += sizeof(uint64_t)) {
        uint64_t entry;

        memcpy(&entry, list->bytes + at, sizeof entry);
        if (entry && entry - image->base < image->size)
            *VECTOR_ADD(&image->patchable_entries) = entry - image->base;
    }
}

static void read_section(struct elf_reading *file, Elf_Scn *section, const char *name)
{
    struct elf_image *image = file->image;
    const Elf64_Shdr *header = elf64_getshdr(section);
    const uint64_t address = header->sh_addr - image->base;
    const struct image_range range = {address, header->sh_size,
                                      image_bytes(image, address, header->sh_size),
                                      header->sh_flags & SHF_EXECINSTR};

    image->runtime = image->runtime ?: runtime_with_section(name);
    if (header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM)
        read_symbols(file, section);
    if (!(header->sh_flags & SHF_ALLOC) || !range.bytes)
        return;
    if (strcmp(name, ".rodata") == 0)
        image->runtime = image->runtime ?: runtime_with_text(range.bytes, range.size);
    if (header->sh_type == SHT_GNU_versym)
        file->versions = section;
    else if (header->sh_type == SHT_GNU_verneed)
        file->needed_versions = section;
    else if (range.is_code && (starts_with(name, ".plt") || strcmp(name, ".iplt") == 0))
        *VECTOR_ADD(&image->linkage_tables) = range;
    else if (strcmp(name, "__patchable_function_entries") == 0)
        read_patchable_entries(file, &range);
    else if (header->sh_type == SHT_RELA || (header->sh_type == SHT_PROGBITS && !range.is_code &&
                                             (image->is_fixed || header->sh_flags & SHF_WRITE)))
        *VECTOR_ADD(&image->pointer_tables) = range;
}

static void read_sections(struct elf_reading *file)
{
    size_t names = 0;

    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        read_section(file, section, text_at(file, names, elf64_getshdr(section)->sh_name));
    read_needed_versions(file);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (elf64_getshdr(section)->sh_type == SHT_RELA)
            read_imports(file, section);
    VECTOR_FREE(&file->libraries);
}

struct error *image_read(int file, struct elf_image *image)
{
    /* The image points into this, so it lasts as long as the process. */
    static struct elf_reading reading;

    elf_version(EV_CURRENT);
    reading = (struct elf_reading){.image = image, .elf = elf_begin(file, ELF_C_READ_MMAP, NULL)};

    const Elf64_Ehdr *header = elf64_getehdr(reading.elf);
    if (!header || header->e_machine != machine_number)
        return error_new("It is no ELF file for this processor");
    reading.bytes = (const uint8_t *)elf_rawfile(reading.elf, &reading.size);
    image->is_fixed = header->e_type == ET_EXEC;
    TRY(read_segments(&reading));
    image->entry = header->e_entry - image->base;
    read_sections(&reading);
    return NULL;
}

void image_free(struct elf_image *image)
{
    VECTOR_FREE(&image->segments);
    VECTOR_FREE(&image->linkage_tables);
    VECTOR_FREE(&image->pointer_tables);
    VECTOR_FREE(&image->functions);
    VECTOR_FREE(&image->imports);
    VECTOR_FREE(&image->patchable_entries);
}
