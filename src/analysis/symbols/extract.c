/*
 * sillage-symbols names|entries|all PATH BUILD_ID
 *
 * Prints the symbol table of an ELF file, with the source lines of its functions' entries or of
 * all its code. With `names`, only a file that has hooks gets any. If it fails, it prints the cause
 * instead. It is a program of its own so that `sillage` neither loads libdw at each start nor ends
 * when libdw meets a damaged file.
 */
#include "analysis/symbols/table.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/starts_with.h"
#include "shared/code_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <stdio.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug/"

struct found_symbol {
    struct symbol symbol;
    int rank; /* among names for one address; the lowest is shown */
};

struct found_line {
    uint64_t offset;
    size_t order; /* 0 for the end of a sequence, which yields to any row at the same address */
    const char *file;
    int line;
    bool is_in_runtime; /* as the compiler gave it */
};

struct elf_extraction {
    Dwfl_Module *module;
    uint64_t base;
    bool instrumented;
    VECTOR(struct found_symbol) symbols;
    VECTOR(struct found_symbol) nameless;
    struct map entries; /* the offsets of functions */
    VECTOR(struct found_line) lines;
    struct map file_numbers;
};

static int compare_symbols(const void *left, const void *right)
{
    const struct found_symbol *a = left, *b = right;

    if (a->symbol.offset != b->symbol.offset)
        return a->symbol.offset < b->symbol.offset ? -1 : 1;
    return a->rank - b->rank ?: strcmp(a->symbol.name, b->symbol.name);
}

static int compare_lines(const void *left, const void *right)
{
    const struct found_line *a = left, *b = right;

    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* A patched call into a library is recorded by the slot that the loader fills for it. */
static void find_imports(struct elf_extraction *found, Elf *elf, Elf_Scn *section, GElf_Addr bias)
{
    GElf_Shdr header, table_header;
    GElf_Rela relocation;
    GElf_Sym symbol;

    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
        !gelf_getshdr(elf_getscn(elf, header.sh_link), &table_header))
        return;

    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const uint32_t type = GELF_R_TYPE(relocation.r_info);
        const char *name = (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
                            type == R_AARCH64_JUMP_SLOT) &&
                                   gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) &&
                                   symbol.st_shndx == SHN_UNDEF
                               ? elf_strptr(elf, table_header.sh_link, symbol.st_name)
                               : NULL;

        if (name && *name)
            *VECTOR_ADD(&found->symbols) = (struct found_symbol){
                {relocation.r_offset + bias - found->base, sizeof(uint64_t), name}, -1};
    }
}

static void find_symbols(struct elf_extraction *found)
{
    int count = dwfl_module_getsymtab(found->module);
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(found->module, &bias);

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        find_imports(found, elf, section, bias);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(found->module, i, &symbol, &address, NULL, NULL, NULL);

        if (!name || !*name)
            continue;
        found->instrumented |= symbol.st_shndx == SHN_UNDEF && strstr(name, "__cyg_profile_func_");

        /* An undefined function with a value is a PLT entry that stands for its address. */
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_OBJECT) || !symbol.st_value || address < found->base)
            continue;
        *VECTOR_ADD(&found->symbols) = (struct found_symbol){
            {address - found->base, symbol.st_size, name},
            (int)strspn(name, "_") * 2 + (GELF_ST_BIND(symbol.st_info) == STB_LOCAL),
        };
        if (type == STT_FUNC)
            map_set(&found->entries, address - found->base, 1);
    }
}

/* They rank last, as the symbols of a Go program that has any tell its two ABIs apart. */
static void find_go_functions(struct elf_extraction *found, const struct go_table *table)
{
    struct go_function function;

    for (uint64_t index = 0; index < table->function_count; index++) {
        if (go_function_at(table, index, &function) && *function.name)
            *VECTOR_ADD(&found->symbols) =
                (struct found_symbol){{function.offset, function.size, function.name}, INT16_MAX};
    }
}

static void add_if_nameless(void *context, const struct frame_function *function)
{
    struct elf_extraction *found = context;

    if (!map_get(&found->entries, function->offset))
        *VECTOR_ADD(&found->nameless) =
            (struct found_symbol){{function->offset, function->size, ""}, 0};
}

static void sort_symbols(struct found_symbol *symbols, size_t count)
{
    if (count)
        qsort(symbols, count, sizeof *symbols, compare_symbols);
}

static bool is_runtime_source(const char *file)
{
    return strstr(file, "/include/c++/") || strstr(file, "/c++/v1/") ||
           strstr(file, "/bits/gthr") || starts_with(file, "/rustc/");
}

/* The first of the sorted lines that is at or after an offset. */
static struct found_line *line_from(const struct elf_extraction *found, uint64_t offset)
{
    size_t low = 0, high = found->lines.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (found->lines.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return found->lines.items + low;
}

static void credit_caller(struct elf_extraction *found, Dwarf_Die *inlined, Dwarf_Files *files,
                          Dwarf_Addr bias)
{
    const struct found_line *last = found->lines.items + found->lines.count;
    Dwarf_Attribute attribute;
    Dwarf_Word number, line;
    Dwarf_Addr base, begin, end;

    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line))
        return;

    const char *file = dwarf_filesrc(files, number, NULL, NULL);
    if (!file || is_runtime_source(file))
        return;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(inlined, at, &base, &begin, &end)) > 0;) {
        for (struct found_line *row = line_from(found, begin + bias - found->base);
             row < last && row->offset < end + bias - found->base; row++) {
            if (row->is_in_runtime && row->line) {
                row->file = file;
                row->line = (int)line;
            }
        }
    }
}

/* Outer calls come first, so the innermost of the program's own has the last word. */
static void credit_callers_below(struct elf_extraction *found, Dwarf_Die *parent,
                                 Dwarf_Files *files, Dwarf_Addr bias)
{
    Dwarf_Die child;

    for (int status = dwarf_child(parent, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
            credit_caller(found, &child, files, bias);
        credit_callers_below(found, &child, files, bias);
    }
}

/* Gives code that was inlined from the runtime's headers the line of the program's call of it. */
static void credit_callers(struct elf_extraction *found)
{
    Dwarf_Addr bias;
    Dwarf_Files *files;

    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(found->module, unit, &bias));)
        if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
            credit_callers_below(found, unit, files, bias);
}

/* Walks every unit, since looking addresses up needs .debug_aranges, which clang leaves out. */
static void find_lines(struct elf_extraction *found, bool all)
{
    Dwarf_Addr bias, address;
    bool has_runtime_lines = false;

    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(found->module, unit, &bias));) {
        Dwarf_Lines *lines;
        size_t count;

        if (dwarf_getsrclines(unit, &lines, &count) != 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            Dwarf_Line *row = dwarf_onesrcline(lines, i);
            struct found_line line = {.file = dwarf_linesrc(row, NULL, NULL)};
            bool ends;

            if (!line.file || dwarf_lineaddr(row, &address) || dwarf_lineendsequence(row, &ends) ||
                dwarf_lineno(row, &line.line) || address + bias < found->base)
                continue;
            line.offset = address + bias - found->base;
            line.order = ends ? 0 : found->lines.count + 1;
            line.line = ends ? 0 : line.line;
            line.is_in_runtime =
                all && !map_get(&found->entries, line.offset) && is_runtime_source(line.file);
            has_runtime_lines |= line.is_in_runtime;
            if (all || (!ends && map_get(&found->entries, line.offset)))
                *VECTOR_ADD(&found->lines) = line;
        }
    }
    if (found->lines.count)
        qsort(found->lines.items, found->lines.count, sizeof(struct found_line), compare_lines);
    if (has_runtime_lines)
        credit_callers(found);
}

static void print_text(const char *text)
{
    for (; *text; text++)
        putchar_unlocked(*text == '\n' || *text == '\r' ? '?' : *text);
    putchar_unlocked('\n');
}

static void print_symbols(const struct elf_extraction *found)
{
    VECTOR_FOR_EACH(row, &found->symbols) {
        if (row > found->symbols.items && row[-1].symbol.offset == row->symbol.offset)
            continue;

        AUTO_FREE char *name = copy_bytes(row->symbol.name, strcspn(row->symbol.name, "@"));
        /* Rust's legacy names are also valid as C++, in which their hashes would stay. */
        AUTO_FREE char *demangled =
            rust_demangle(name, 0) ?: cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI);

        printf("s %" PRIx64 " %" PRIx64 " ", row->symbol.offset, row->symbol.size);
        print_text(demangled ?: name);
    }
}

static void print_line(struct elf_extraction *found, uint64_t offset, const char *file, int line)
{
    uint64_t key = hash_bytes(file, strlen(file));

    if (!map_get(&found->file_numbers, key)) {
        map_set(&found->file_numbers, key, found->file_numbers.count + 1);
        fputs("f ", stdout);
        print_text(file);
    }
    printf("l %" PRIx64 " %" PRIu64 " %d\n", offset, map_get(&found->file_numbers, key) - 1, line);
}

static void print_lines(struct elf_extraction *found, bool all)
{
    const struct found_line *end = found->lines.items + found->lines.count, *printed = NULL;

    for (const struct found_line *row = found->lines.items, *next; row < end; row = next) {
        /* At an entry the first row is the function's own. Elsewhere the last one holds. */
        bool is_entry = map_get(&found->entries, row->offset);

        for (next = row + 1; next < end && next->offset == row->offset; next++)
            if (!is_entry || !row->line)
                row = next;
        if (all && printed && printed->line == row->line && printed->file == row->file)
            continue;
        print_line(found, row->offset, row->file, row->line);
        if (!all && !map_get(&found->entries, row->offset + 1))
            print_line(found, row->offset + 1, row->file, 0);
        printed = row;
    }
}

static bool has_build_id(Dwfl_Module *module, const char *expected)
{
    AUTO_BUFFER struct buffer actual = {0};
    const unsigned char *bytes;
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &bytes, &address);

    for (int i = 0; i < size; i++)
        buffer_printf(&actual, "%02x", bytes[i]);
    return size > 0 && strcmp(actual.data, expected) == 0;
}

static uint64_t first_segment_address(Dwfl_Module *module)
{
    GElf_Addr bias;
    GElf_Phdr header;
    Elf *elf = dwfl_module_getelf(module, &bias);

    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            return header.p_vaddr + bias;
    return 0;
}

/* Unpacking the lines of the distribution's libc would take longer than most recordings. */
static bool is_debugged_by_system(Dwfl_Module *module)
{
    const char *debug_file = NULL;

    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
    return debug_file && starts_with(debug_file, SYSTEM_DEBUG_FOLDER);
}

static void print_table(Dwfl_Module *module, const char *path, const char *mode)
{
    const bool all_lines = strcmp(mode, "all") == 0;
    struct elf_extraction found = {.module = module, .base = first_segment_address(module)};
    __attribute__((cleanup(code_file_free))) struct code_file code = {0};
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);

    code_file_read(file, &code);
    find_symbols(&found);
    find_go_functions(&found, &code.go);
    /* An entry is its own function's start, but any other address needs to know where that is. */
    if (all_lines)
        frame_functions_each(&code.tables, add_if_nameless, &found);
    sort_symbols(found.symbols.items, found.symbols.count);
    sort_symbols(found.nameless.items, found.nameless.count);
    if (found.instrumented || (strcmp(mode, "names") != 0 && !is_debugged_by_system(module)))
        find_lines(&found, all_lines);
    printf(SYMBOL_TABLE_MAGIC " %d\n", SYMBOL_TABLE_VERSION);
    print_symbols(&found);
    VECTOR_FOR_EACH(row, &found.nameless)
        printf("u %" PRIx64 " %" PRIx64 "\n", row->symbol.offset, row->symbol.size);
    if (found.lines.count)
        print_lines(&found, all_lines);
    puts("end");
    VECTOR_FREE(&found.symbols);
    VECTOR_FREE(&found.nameless);
    VECTOR_FREE(&found.lines);
    map_free(&found.entries);
    map_free(&found.file_numbers);
}

DEFINE_CLEANUP(Dwfl *, dwfl_end)

static int fail(const char *cause)
{
    fputs(cause, stdout);
    return 1;
}

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };

    if (argc != 4)
        return fail("usage: sillage-symbols names|entries|all PATH BUILD_ID\n");

    AUTO(dwfl_end) Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, argv[2], argv[2], -1, 0, true);

    if (!module || dwfl_report_end(session, NULL, NULL) != 0)
        return fail(dwfl_errmsg(-1));
    if (*argv[3] && !has_build_id(module, argv[3]))
        return fail("It was rebuilt or replaced after it ran");
    print_table(module, argv[2], argv[1]);
    return fflush(stdout) != 0;
}
