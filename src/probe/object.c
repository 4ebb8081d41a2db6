#include "probe/object.h"

#include "base/hash.h"
#include "shared/digits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define CAPACITY(array) (sizeof(array) / sizeof *(array))

enum {
    SMALLEST_PAGE = 4096,
    MAX_NAMESPACES = 16, /* of dlmopen() */
};

struct object *object_new(void)
{
    struct object *object =
        mmap(NULL, sizeof *object, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (object == MAP_FAILED)
        return NULL;
    /* The process's own id names no memory once its first thread has ended. */
    object->thread = syscall(SYS_gettid);
    return object;
}

void object_free(struct object *object)
{
    munmap(object, sizeof *object);
}

static bool peek(const struct object *object, void *out, uintptr_t address, size_t size)
{
    const struct iovec to = {out, size}, from = {(void *)address, size};

    return syscall(SYS_process_vm_readv, object->thread, &to, 1L, &from, 1L, 0L) == (long)size;
}

/* In small pieces, none of which crosses into a page that may not be there. */
static bool peek_path(struct object *object, uintptr_t address)
{
    for (size_t done = 0, piece; done + 128 <= sizeof object->path; done += piece) {
        piece = 128 - (address + done) % 128;
        if (!peek(object, object->path + done, address + done, piece))
            return false;
        if (memchr(object->path + done, 0, piece))
            return true;
    }
    return false;
}

static const ElfW(Phdr) * find_segment(const struct object *object, uint32_t type)
{
    for (size_t index = 0; index < object->segment_count; index++)
        if (object->segments[index].p_type == type)
            return &object->segments[index];
    return NULL;
}

static void find_build_id(struct object *object, const ElfW(Phdr) * notes)
{
    const size_t padding = notes->p_align == 8 ? 7 : 3;
    const uintptr_t start = object->bias + notes->p_vaddr;
    struct {
        ElfW(Nhdr) header;
        char owner[sizeof "GNU"];
    } note;

    for (size_t at = 0;
         at + sizeof note <= notes->p_memsz && peek(object, &note, start + at, sizeof note);) {
        const size_t size = note.header.n_descsz;

        at = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
        if (note.header.n_type == NT_GNU_BUILD_ID && !memcmp(note.owner, "GNU", sizeof "GNU") &&
            size <= sizeof object->build_id && peek(object, object->build_id, start + at, size))
            object->build_id_size = size;
        at = (at + size + padding) & ~padding;
    }
}

static bool read_segments(struct object *object, uintptr_t address, size_t count)
{
    object->segment_count = count;
    return count <= CAPACITY(object->segments) &&
           peek(object, object->segments, address, count * sizeof *object->segments) &&
           find_segment(object, PT_LOAD);
}

static void describe_segments(struct object *object, uintptr_t bias)
{
    object->bias = bias;
    object->base = bias + find_segment(object, PT_LOAD)->p_vaddr;
    object->is_pic = bias != 0;
    object->build_id_size = 0;
    object->debug_link[0] = 0;
    object->frames_address = 0;
    for (size_t index = 0; index < object->segment_count; index++) {
        const ElfW(Phdr) *segment = &object->segments[index];

        if (segment->p_type == PT_LOAD)
            object->size = bias + segment->p_vaddr + segment->p_memsz - object->base;
        else if (segment->p_type == PT_NOTE && !object->build_id_size)
            find_build_id(object, segment);
    }
}

static void read_link(struct object *object, const char *link)
{
    const ssize_t length = readlink(link, object->path, sizeof object->path - 1);

    if (length > 0)
        object->path[length] = 0;
}

static bool describe_executable(struct object *object)
{
    const uintptr_t headers = getauxval(AT_PHDR);

    if (!read_segments(object, headers, getauxval(AT_PHNUM)))
        return false;
    /* A static program has no entry for its headers, but they lie in its first page. */
    const ElfW(Phdr) *own = find_segment(object, PT_PHDR);
    describe_segments(object, own ? headers - own->p_vaddr
                                  : headers - headers % SMALLEST_PAGE -
                                        find_segment(object, PT_LOAD)->p_vaddr);
    if (!peek_path(object, getauxval(AT_EXECFN)))
        object->path[0] = 0;
    /* With no interpreter of its own, the process may be `ld.so PROGRAM`, whose link is ld.so. */
    if (getauxval(AT_BASE) || !find_segment(object, PT_INTERP))
        read_link(object, "/proc/thread-self/exe");
    return true;
}

/* Libraries are linked at zero, so the bias is where their header is. */
static bool describe_library(struct object *object, const struct link_map *entry)
{
    ElfW(Ehdr) header;

    if (!peek(object, &header, entry->l_addr, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_segments(object, entry->l_addr + header.e_phoff, header.e_phnum) ||
        !peek_path(object, (uintptr_t)entry->l_name))
        return false;
    describe_segments(object, entry->l_addr);
    if (object->base == getauxval(AT_SYSINFO_EHDR))
        memcpy(object->path, "[linux-vdso.so.1]", sizeof "[linux-vdso.so.1]");
    return true;
}

bool object_describe(struct object *object, const struct link_map *entry)
{
    return *entry->l_name ? describe_library(object, entry) : describe_executable(object);
}

uint64_t object_identity(const struct object *object)
{
    return hash_bytes(object->path, strlen(object->path)) ^
           hash_bytes(object->build_id, object->build_id_size);
}

/* The executable's DT_DEBUG entry, which every loader fills in; zero if it has none. */
static uintptr_t find_loader_state(const struct object *executable)
{
    const ElfW(Phdr) *dynamic = find_segment(executable, PT_DYNAMIC);

    if (!dynamic)
        return 0;
    for (const ElfW(Dyn) *tag = (void *)(executable->bias + dynamic->p_vaddr); tag->d_tag; tag++)
        if (tag->d_tag == DT_DEBUG)
            return tag->d_un.d_ptr;
    return 0;
}

bool object_for_each(struct object *object, void (*visit)(struct object *, void *), void *argument)
{
    if (!describe_executable(object))
        return false;
    const uintptr_t executable_bias = object->bias;
    uintptr_t next_namespace = find_loader_state(object);
    size_t count = 0;

    visit(object, argument);
    for (int index = 0; next_namespace && index < MAX_NAMESPACES; index++) {
        struct r_debug state;
        struct link_map entry;

        if (!peek(object, &state, next_namespace, sizeof state))
            return false;
        for (uintptr_t at = (uintptr_t)state.r_map; at; at = (uintptr_t)entry.l_next) {
            if (++count > OBJECT_MAX_COUNT || !peek(object, &entry, at, sizeof entry))
                return false;
            if (entry.l_addr != executable_bias && describe_library(object, &entry))
                visit(object, argument);
        }
        /* From version 2, the address of the next namespace's state follows. */
        if (state.r_version < 2 ||
            !peek(object, &next_namespace, next_namespace + sizeof state, sizeof next_namespace))
            break;
    }
    return true;
}

/* The C library's pread(), open() and close() are cancellation points. */
static bool read_at(int file, void *out, size_t size, uint64_t offset)
{
    const struct iovec to = {out, size};

    return syscall(SYS_preadv, file, &to, 1L, (long)offset, (long)(offset >> 32)) == (long)size;
}

/* The section holds a file name, padding up to a multiple of four bytes, and a checksum. */
static void read_debug_link(struct object *object, int file, const ElfW(Shdr) * section)
{
    if (section->sh_size < 8 || section->sh_size > sizeof object->debug_link)
        return;

    char *checksum = object->debug_link + section->sh_size - sizeof object->debug_link_crc;
    if (!read_at(file, object->debug_link, section->sh_size, section->sh_offset))
        object->debug_link[0] = 0;
    memcpy(&object->debug_link_crc, checksum, sizeof object->debug_link_crc);
    *checksum = 0;
}

static bool is_named(int file, const ElfW(Shdr) * names, const ElfW(Shdr) * section,
                     const char *wanted)
{
    const size_t size = strlen(wanted) + 1;
    char name[16];

    return read_at(file, name, size, names->sh_offset + section->sh_name) &&
           memcmp(name, wanted, size) == 0;
}

/* Only a static program lacks the segment that leads to .eh_frame. */
static void read_sections(struct object *object, int file)
{
    const bool needs_frames = !find_segment(object, PT_GNU_EH_FRAME);
    ElfW(Ehdr) header;

    if (!read_at(file, &header, sizeof header, 0) || header.e_shnum > CAPACITY(object->sections) ||
        header.e_shstrndx >= header.e_shnum ||
        !read_at(file, object->sections, header.e_shnum * sizeof(ElfW(Shdr)), header.e_shoff))
        return;

    const ElfW(Shdr) *names = &object->sections[header.e_shstrndx];
    for (size_t index = 0; index < header.e_shnum; index++) {
        const ElfW(Shdr) *section = &object->sections[index];

        if (section->sh_type == SHT_PROGBITS && !section->sh_flags &&
            is_named(file, names, section, ".gnu_debuglink"))
            read_debug_link(object, file, section);
        else if (needs_frames && section->sh_flags && is_named(file, names, section, ".eh_frame"))
            object->frames_address = section->sh_addr;
    }
}

/*
 * A relative path may lead elsewhere by now, but the kernel knows which file it mapped. A line of
 * its list starts with the first address, and has no slash before its path.
 */
static void find_mapped_path(struct object *object)
{
    const int maps = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    char *const text = (char *)object->sections;
    size_t held = 0;

    for (long got; maps >= 0 && (got = syscall(SYS_read, maps, text + held,
                                               sizeof object->sections - held)) > 0;) {
        char *line = text;

        held += got;
        for (char *end; (end = memchr(line, '\n', text + held - line)); line = end + 1) {
            const char *path = memchr(line, '/', end - line);

            *end = 0;
            if (path && end - path < PATH_MAX &&
                strtoul(line, NULL, 16) == object->base - object->base % SMALLEST_PAGE) {
                memcpy(object->path, path, end - path + 1);
                syscall(SYS_close, maps);
                return;
            }
        }
        held -= line - text;
        memmove(text, line, held);
    }
    if (maps >= 0)
        syscall(SYS_close, maps);
}

/* So that a later dump gives the same path. The build id tells a new file there from the old. */
static void unmark_deleted(struct object *object)
{
    static const char mark[] = " (deleted)";
    const size_t length = strlen(object->path);

    if (object->build_id_size && length >= sizeof mark &&
        strcmp(object->path + length - (sizeof mark - 1), mark) == 0)
        object->path[length - (sizeof mark - 1)] = 0;
}

void object_read_file(struct object *object, void (*share)(struct object *, int file))
{
    if (*object->path != '/' && *object->path != '[')
        find_mapped_path(object);
    unmark_deleted(object);

    const int file = *object->path == '[' ? -1
                                          : syscall(SYS_openat, AT_FDCWD, object->path,
                                                    O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    char link[32];

    if (file < 0)
        return;
    write_decimal(stpcpy(link, "/proc/thread-self/fd/"), file);
    read_link(object, link);
    unmark_deleted(object);
    read_sections(object, file);
    if (share)
        share(object, file);
    syscall(SYS_close, file);
}

void object_emit_details(const struct object *object, struct sillage_site *build_id,
                         struct sillage_site *debug_link, const void *caller)
{
    if (object->build_id_size)
        BUILTIN_EMIT(build_id, caller, {object->base}, {object->build_id_size},
                     {.elements = object->build_id});
    if (*object->debug_link)
        BUILTIN_EMIT(debug_link, caller, {object->base}, {object->debug_link_crc},
                     {.string = object->debug_link});
}
