#include "shared/code_file.h"

#include <elf.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    /* A segment of up to this size is copied whole. arm64's vDSO is unwound by its code. */
    SMALL_SEGMENT = 64 << 10,
};

struct elf_headers {
    int descriptor;
    uint64_t file_size, link_address;
    Elf64_Phdr *segments;
    Elf64_Shdr *sections;
    size_t segment_count, section_count;
    char *names;
    size_t names_size;
};

/* With a NUL after them. NULL if the file does not have them all. */
static void *read_bytes(const struct elf_headers *elf, uint64_t offset, uint64_t size)
{
    if (size > elf->file_size || offset > elf->file_size - size)
        return NULL;

    char *bytes = allocate(size + 1, 1);
    if (pread(elf->descriptor, bytes, size, (off_t)offset) != (ssize_t)size)
        free(TAKE(bytes));
    return bytes;
}

static void elf_headers_free(struct elf_headers *elf)
{
    free(elf->segments);
    free(elf->sections);
    free(elf->names);
}
#define AUTO_HEADERS __attribute__((cleanup(elf_headers_free)))

#define FOR_EACH_SEGMENT(segment, elf, type)                          \
    for (const Elf64_Phdr *segment = (elf)->segments;                 \
         segment < (elf)->segments + (elf)->segment_count; segment++) \
        if (segment->p_type == (type))

static bool read_headers(int descriptor, struct elf_headers *elf)
{
    const int byte_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    struct stat status;
    Elf64_Ehdr header;

    if (fstat(descriptor, &status) != 0 ||
        pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != byte_order)
        return false;
    elf->descriptor = descriptor;
    elf->file_size = status.st_size;
    elf->segments = read_bytes(elf, header.e_phoff, header.e_phnum * sizeof *elf->segments);
    elf->sections = read_bytes(elf, header.e_shoff, header.e_shnum * sizeof *elf->sections);
    elf->segment_count = elf->segments ? header.e_phnum : 0;
    if (elf->sections && header.e_shstrndx < header.e_shnum) {
        elf->names_size = elf->sections[header.e_shstrndx].sh_size;
        elf->names = read_bytes(elf, elf->sections[header.e_shstrndx].sh_offset, elf->names_size);
    }
    elf->section_count = elf->names ? header.e_shnum : 0;
    if (!elf->segments)
        return false;
    FOR_EACH_SEGMENT(segment, elf, PT_LOAD)
    {
        elf->link_address = segment->p_vaddr;
        return true;
    }
    return false;
}

static const Elf64_Shdr *find_section(const struct elf_headers *elf, const char *name)
{
    for (size_t at = 0; at < elf->section_count; at++) {
        const Elf64_Shdr *section = &elf->sections[at];

        if (section->sh_type != SHT_NOBITS && section->sh_name < elf->names_size &&
            strcmp(elf->names + section->sh_name, name) == 0)
            return section;
    }
    return NULL;
}

static void read_build_id(const struct elf_headers *elf, const Elf64_Phdr *segment,
                          struct code_file *file)
{
    AUTO_FREE uint8_t *notes = read_bytes(elf, segment->p_offset, segment->p_filesz);
    const uint64_t alignment = segment->p_align == 8 ? 8 : 4;
    Elf64_Nhdr note;

    for (uint64_t at = 0; notes && at + sizeof note <= segment->p_filesz;) {
        memcpy(&note, notes + at, sizeof note);

        const uint64_t value = roundup(at + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID && value + note.n_descsz <= segment->p_filesz &&
            strcmp((char *)notes + at + sizeof note, "GNU") == 0 &&
            note.n_descsz <= sizeof file->build_id) {
            memcpy(file->build_id, notes + value, note.n_descsz);
            file->build_id_size = note.n_descsz;
        }
        at = roundup(value + note.n_descsz, alignment);
    }
}

static void read_unwind_tables(const struct elf_headers *elf, struct code_file *file)
{
    const Elf64_Shdr *frames = find_section(elf, ".eh_frame");
    const Elf64_Phdr *index = NULL;

    FOR_EACH_SEGMENT(segment, elf, PT_GNU_EH_FRAME)
    index = segment;

    const uint64_t inside = index ? index->p_vaddr : frames ? frames->sh_addr : elf->link_address;
    FOR_EACH_SEGMENT(segment, elf, PT_LOAD)
    {
        uint64_t begin = segment->p_vaddr, end = begin + segment->p_filesz;

        if (inside < begin || inside >= end || (!index && !frames && end - begin > SMALL_SEGMENT))
            continue;
        if (frames && end - begin > SMALL_SEGMENT) {
            begin = MIN(inside, frames->sh_addr);
            end = MAX(frames->sh_addr + frames->sh_size, index ? inside + index->p_filesz : 0);
        }
        file->table_bytes =
            read_bytes(elf, segment->p_offset + (begin - segment->p_vaddr), end - begin);
        if (file->table_bytes)
            file->tables = (struct unwind_tables){
                .bytes = file->table_bytes,
                .start = begin - elf->link_address,
                .size = end - begin,
                .index = index ? inside - elf->link_address : 0,
                .frames = frames ? frames->sh_addr - elf->link_address : 0,
                .link_address = elf->link_address,
            };
        return;
    }
}

static void read_go_table(const struct elf_headers *elf, struct code_file *file)
{
    const Elf64_Shdr *text = find_section(elf, ".text");
    const Elf64_Shdr *section =
        find_section(elf, ".gopclntab") ?: find_section(elf, ".data.rel.ro.gopclntab");

    /* The system's linker merges it with other data. */
    if (!section && find_section(elf, ".go.buildinfo"))
        section = find_section(elf, ".data.rel.ro");
    if (section && text)
        file->go_bytes = read_bytes(elf, section->sh_offset, section->sh_size);
    if (file->go_bytes && !go_table_open(file->go_bytes, section->sh_size, elf->link_address,
                                         text->sh_addr - elf->link_address, &file->go))
        free(TAKE(file->go_bytes));
}

bool code_file_read(int descriptor, struct code_file *file)
{
    AUTO_HEADERS struct elf_headers elf = {0};

    *file = (struct code_file){0};
    if (!read_headers(descriptor, &elf))
        return false;
    FOR_EACH_SEGMENT(segment, &elf, PT_LOAD)
    {
        const uint64_t offset = segment->p_vaddr - elf.link_address;

        file->size = MAX(file->size, offset + segment->p_memsz);
        if (segment->p_flags & PF_X)
            *VECTOR_ADD(&file->segments) =
                (struct code_segment){segment->p_offset, segment->p_filesz, offset};
    }
    FOR_EACH_SEGMENT(segment, &elf, PT_NOTE)
    read_build_id(&elf, segment, file);
    read_unwind_tables(&elf, file);
    read_go_table(&elf, file);
    return true;
}

void code_file_free(struct code_file *file)
{
    VECTOR_FREE(&file->segments);
    free(file->table_bytes);
    free(file->go_bytes);
    *file = (struct code_file){0};
}

uint64_t code_file_find_export(int descriptor, const char *name)
{
    AUTO_HEADERS struct elf_headers elf = {0};
    const Elf64_Shdr *table = read_headers(descriptor, &elf) ? find_section(&elf, ".dynsym") : NULL;
    const Elf64_Shdr *strings = find_section(&elf, ".dynstr");

    if (!table || !strings)
        return 0;

    AUTO_FREE Elf64_Sym *symbols = read_bytes(&elf, table->sh_offset, table->sh_size);
    AUTO_FREE char *names = read_bytes(&elf, strings->sh_offset, strings->sh_size);
    for (size_t at = 0; symbols && names && at < table->sh_size / sizeof *symbols; at++) {
        if (symbols[at].st_shndx != SHN_UNDEF && symbols[at].st_name < strings->sh_size &&
            strcmp(names + symbols[at].st_name, name) == 0)
            return symbols[at].st_value - elf.link_address;
    }
    return 0;
}
