/*
 * The executable and libraries that are loaded in this process.
 *
 * dl_iterate_phdr() takes a lock, which a signal handler or the child of a fork may never get. So
 * this follows the list that the loader keeps for debuggers, and has the kernel do each read: an
 * object that another thread unloads meanwhile makes a read fail, where it would have crashed.
 */
#pragma once

#include "probe/builtin.h"

#include <limits.h>
#include <link.h>
#include <stdbool.h>

#define OBJECT_MAX_COUNT 4096

/* Too large for a signal handler's stack, so it comes from object_new(). */
struct object {
    uintptr_t base; /* of the first segment */
    size_t size;    /* up to the end of the last one */
    bool is_pic;
    size_t build_id_size; /* zero if it has none */
    uint8_t build_id[64];
    char path[PATH_MAX];           /* as the loader has it, until object_read_file() */
    char debug_link[NAME_MAX + 9]; /* empty if it has none, and until object_read_file() */
    uint32_t debug_link_crc;
    uint64_t frames_address; /* of .eh_frame as it was linked; 0 until object_read_file() */

    long thread; /* the rest is working space */
    uintptr_t bias;
    size_t segment_count;
    ElfW(Phdr) segments[64];
    ElfW(Shdr) sections[128];
};

/* NULL if there is no memory. */
struct object *object_new(void);
void object_free(struct object *object);

/* Describes each object in turn, in `object`. False if the list could not be read to its end. */
bool object_for_each(struct object *object, void (*visit)(struct object *, void *), void *argument);
bool object_describe(struct object *object, const struct link_map *entry);
/* Tells an object from another that is loaded at the same address later. */
uint64_t object_identity(const struct object *object);
/*
 * Adds what only the file can tell, if it can be opened: its real path, its debug link and where
 * its frames are described. `share`, unless it is NULL, is then given the open file.
 */
void object_read_file(struct object *object, void (*share)(struct object *, int file));

/* Each provider that announces objects follows its own event with these two. */
#define OBJECT_DETAIL_EVENTS(prefix, provider)                                                    \
    BUILTIN_EVENT(prefix##_build_id, provider ":build_id", SILLAGE_TRACE, BUILTIN_ADDRESS(baddr), \
                  BUILTIN_FIELD(build_id, UNSIGNED, 1, .shape = SILLAGE_SHAPE_SEQUENCE,           \
                                .length_size = 8, .flags = SILLAGE_FIELD_HEX));                   \
    BUILTIN_EVENT(prefix##_debug_link, provider ":debug_link", SILLAGE_TRACE,                     \
                  BUILTIN_ADDRESS(baddr), BUILTIN_FIELD(crc, UNSIGNED, 4),                        \
                  BUILTIN_STRING(filename))

void object_emit_details(const struct object *object, struct sillage_site *build_id,
                         struct sillage_site *debug_link, const void *caller);
