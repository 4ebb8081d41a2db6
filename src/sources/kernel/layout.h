/* Where the running kernel keeps each field of an event, and how a trace shows it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "sources/kernel/names.h"

#include <sillage/event.h>

/* Every record starts with its type, and has the id of the thread that made it at this offset. */
#define RECORD_TID_OFFSET 4
#define RECORD_HEADER_SIZE 8

enum field_storage {
    STORED_INLINE,
    STORED_LOCATED,  /* a word holds the size, and the offset from the start of the record */
    STORED_RELATIVE, /* the same, with the offset from the end of that word */
};

struct layout_field {
    struct sillage_field shown;
    char *kernel_name; /* for filters */
    uint32_t offset, size;
    bool is_signed; /* to the kernel, which takes all arguments of system calls as unsigned longs */
    enum field_storage storage;
    enum treatment treatment; /* TREAT_PATH on a number: the kernel has not kept the string */
};

struct kernel_layout {
    uint16_t type;
    VECTOR(struct layout_field) fields;
};

/* Parses the text of a format file. */
MUST_CHECK struct error *layout_parse(const char *system, const char *event, const char *format,
                                      struct kernel_layout *layout);
MUST_CHECK struct error *layout_read(int root, const char *system, const char *event,
                                     struct kernel_layout *layout);
void layout_free(struct kernel_layout *layout);
void layout_drop_first(struct kernel_layout *layout);
#define AUTO_LAYOUT __attribute__((cleanup(layout_free)))

/* By its name in the trace. Gives NULL if there is none. */
struct layout_field *layout_find(const struct kernel_layout *layout, const char *name);

static inline bool layout_field_lacks_path(const struct layout_field *field)
{
    return field->treatment == TREAT_PATH && field->storage == STORED_INLINE;
}
