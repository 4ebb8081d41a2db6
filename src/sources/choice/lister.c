/*
 * sillage-functions names|signatures PATH < FILE
 *
 * Lists an ELF file's functions as listing.h says. PATH tells where to look for a separate debug
 * file. It is a program of its own for the same reasons as sillage-symbols.
 */
#include "base/map.h"
#include "sources/choice/dwarf_signature.h"
#include "sources/choice/listing.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>

enum {
    MOST_NESTING = 64
};

struct lister {
    Dwfl_Module *module;
    Dwarf_Addr dwarf_bias;
    struct map clones; /* the addresses of functions that the compiler derived from others */
};

static void list(uint64_t address, const char *name, const struct call_signature *signature)
{
    const struct listing_record record = {address, strlen(name) + 1, signature != NULL};

    fwrite(&record, sizeof record, 1, stdout);
    fwrite(name, record.name_size, 1, stdout);
    if (signature)
        fwrite(signature, sizeof *signature, 1, stdout);
}

static void list_header(Elf *elf)
{
    struct listing_header header = {UINT64_MAX, 0};
    GElf_Phdr segment;

    for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type != PT_LOAD)
            continue;
        header.start = header.end ? header.start : segment.p_vaddr;
        header.end = segment.p_vaddr + segment.p_memsz;
    }
    fwrite(&header, sizeof header, 1, stdout);
}

static void list_symbols(struct lister *lister)
{
    for (int index = 1, count = dwfl_module_getsymtab(lister->module); index < count; index++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(lister->module, index, &symbol, &address, NULL, NULL, NULL);

        /* An undefined function with a value is a PLT entry that stands for its address. */
        if (!name || !*name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_value)
            continue;
        list(address, name, NULL);
        if (strstr(name, ".isra") || strstr(name, ".constprop") || strstr(name, ".part"))
            map_set(&lister->clones, address, true);
    }
}

static void list_signature(const struct lister *lister, Dwarf_Die *function)
{
    struct call_signature signature = {0};
    Dwarf_Attribute attribute;
    Dwarf_Addr base, entry, end;

    /* Of a function that is split into hot and cold parts, the first range is the one entered. */
    if (dwarf_ranges(function, 0, &base, &entry, &end) > 0) {
        const uint64_t address = entry + lister->dwarf_bias;

        if (entry &&
            dwarf_signature(function, entry, map_get(&lister->clones, address), &signature))
            list(address, "", &signature);
    } else if (dwarf_hasattr(function, DW_AT_declaration) &&
               dwarf_hasattr(function, DW_AT_external)) {
        const char *name = dwarf_formstring(dwarf_attr(function, DW_AT_linkage_name, &attribute))
                               ?: dwarf_diename(function);

        if (name && dwarf_signature(function, 0, false, &signature))
            list(0, name, &signature);
    }
}

/* A lambda's or a local class's functions are defined inside another function. */
static void list_signatures_below(const struct lister *lister, Dwarf_Die *parent, int nesting)
{
    const bool is_type =
        dwarf_tag(parent) == DW_TAG_class_type || dwarf_tag(parent) == DW_TAG_structure_type;
    Dwarf_Die child;

    for (int status = dwarf_child(parent, &child); status == 0 && nesting < MOST_NESTING;
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);

        /* Every unit declares the members of each class that it uses, which would be a flood. */
        if (tag == DW_TAG_subprogram && !(is_type && dwarf_hasattr(&child, DW_AT_declaration)))
            list_signature(lister, &child);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
            tag == DW_TAG_structure_type || tag == DW_TAG_lexical_block || tag == DW_TAG_module)
            list_signatures_below(lister, &child, nesting + 1);
    }
}

DEFINE_CLEANUP(Dwfl *, dwfl_end)

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    GElf_Addr bias;

    if (argc != 3)
        return 2;

    AUTO(dwfl_end) Dwfl *session = dwfl_begin(&callbacks);
    struct lister lister = {.module = dwfl_report_elf(session, argv[2], argv[2], 0, 0, true)};
    if (!lister.module || dwfl_report_end(session, NULL, NULL) != 0)
        return 1;
    list_header(dwfl_module_getelf(lister.module, &bias));
    list_symbols(&lister);
    for (Dwarf_Die *unit = NULL;
         strcmp(argv[1], "signatures") == 0 &&
         (unit = dwfl_module_nextcu(lister.module, unit, &lister.dwarf_bias));)
        list_signatures_below(&lister, unit, 0);
    fwrite(&(struct listing_record){0}, sizeof(struct listing_record), 1, stdout);
    map_free(&lister.clones);
    return fflush(stdout) != 0;
}
