/*
 * An append-only table of descriptions, which gives each an id. Any process may add to it at any
 * time and be killed while doing so: that wastes an id at most. A description is published before
 * its id can be found, so whoever reads a ring's head and then its catalog knows every id.
 * Zeroed memory is an empty catalog.
 */
#pragma once

#include "shared/description.h"

#define CATALOG_CAPACITY 32768
#define CATALOG_HEAP_SIZE (8 << 20)
#define CATALOG_FIRST_TABLE 512
#define CATALOG_FULL UINT32_MAX

struct event_catalog {
    uint32_t count;
    uint32_t heap_used;
    /*
     * Both tables hold id + 1, with linear probing. The small one is tried first, so that a program
     * with few events touches one page to find them, not a page for each.
     */
    uint32_t first_by_hash[CATALOG_FIRST_TABLE];
    uint32_t places[CATALOG_CAPACITY]; /* by id: offset in the heap + 1, or 0 if unpublished */
    uint32_t by_hash[2 * CATALOG_CAPACITY];
    _Alignas(8) char heap[CATALOG_HEAP_SIZE];
};

/*
 * What one program has taken of a catalog. Once half the ids or half the heap are gone, the rest is
 * kept for programs that have taken less than a 32nd, so that no program can use it up.
 */
struct catalog_share {
    uint32_t count, size;
};

/*
 * Gives the id, or CATALOG_FULL, and adds to the share. If `gates` is not NULL, a new id's gate is
 * opened first.
 */
uint32_t catalog_add(struct event_catalog *catalog, const struct sillage_description *description,
                     unsigned context_count, struct catalog_share *share, uint32_t *gates);
bool catalog_is_half_full(const struct event_catalog *catalog);

/* For a tracer, before any program can see the catalog: makes an earlier id hold again. */
void catalog_restore(struct event_catalog *catalog, uint32_t id,
                     const struct flat_description *flat);

uint32_t catalog_count(const struct event_catalog *catalog);
/* NULL if the id is not published. The `*size` bytes are in bounds, but anybody can change them. */
const void *catalog_entry(const struct event_catalog *catalog, uint32_t id, size_t *size);
