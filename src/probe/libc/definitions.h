/* Looks a symbol up in one loaded object, with no lock, no side effect and no call of libc. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    VERSION_IS_HIDDEN = 0x8000, /* kept for old binaries; new ones are not linked to it */
};

/* On most architectures the loader has added the base to these entries. */
static inline const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        const ElfW(Addr) address = entry->d_un.d_ptr;

        if (entry->d_tag == tag)
            return (const void *)(address < object->l_addr ? object->l_addr + address : address);
    }
    return NULL;
}

static inline bool is_same_name(const char *left, const char *right)
{
    for (; *left == *right; left++, right++) {
        if (!*left)
            return true;
    }
    return false;
}

static inline const ElfW(Sym) * find_definition(const struct link_map *object, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        ElfW(Addr) filter[];
    } *table = dynamic_table(object, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const ElfW(Versym) *versions = dynamic_table(object, DT_VERSYM);
    const char *names = dynamic_table(object, DT_STRTAB);
    uint32_t hash = 5381;

    if (!table || !table->bucket_count)
        return NULL;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;

    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chain = buckets + table->bucket_count;

    for (uint32_t index = buckets[hash % table->bucket_count]; index; index++) {
        if (symbols[index].st_shndx != SHN_UNDEF &&
            !(versions && versions[index] & VERSION_IS_HIDDEN) &&
            is_same_name(names + symbols[index].st_name, name))
            return &symbols[index];
        if (chain[index - table->first_symbol] & 1)
            break;
    }
    return NULL;
}
