/* What the dynamic loader of another process has loaded, read from that process's memory. */
#pragma once

#include "session/attach/image.h"

struct loader_object {
    uint64_t bias;
    uint64_t inode;                          /* as its mappings show it */
    uint64_t hashes, symbols, names, soname; /* addresses, or 0 */
};

struct loader {
    VECTOR(struct loader_object) objects; /* the program first */
    struct loader_object itself, libc;
    uint64_t debug_state; /* the address of r_debug.r_state */
    uint64_t lock;        /* of the mutex that dlopen() takes first */
};

/* Fails unless the process has a C library that can load Sillage's. */
MUST_CHECK struct error *loader_read(const struct image *image, struct loader *loader);
void loader_clear(struct loader *loader);

/* The address of a function or variable that the object defines, or 0. */
uint64_t loader_find(const struct image *image, const struct loader_object *object,
                     const char *name);
bool loader_has_library(const struct image *image, const struct loader *loader, const char *soname);
/* Whether any thread holds one of its locks, or is changing its list of objects. */
bool loader_is_busy(const struct image *image, const struct loader *loader);
/* Executable bytes that nothing uses or will unmap, at the end of an object's code; or 0. */
uint64_t loader_find_spare_code(const struct image *image, const struct loader *loader,
                                size_t size);
