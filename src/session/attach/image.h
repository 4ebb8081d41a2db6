/* The memory of another process: reading it, writing it, and what is mapped where. */
#pragma once

#include "base/error.h"
#include "session/discovery/procfs.h"

struct image_mapping {
    uint64_t start, end, offset, inode;
    bool is_code;
    char *path; /* or the kernel's name for it, such as [stack], or "" */
};

struct image {
    pid_t pid;
    /* Stays with the program that it was opened for, so nothing is written after an exec. */
    int memory;
    uint64_t program; /* the inode of its executable */
    char *rights;     /* its users, groups and capabilities */
    bool is_roots;
    VECTOR(struct image_mapping) mappings;
};

enum {
    IMAGE_MAY_SETTLE = 1 /* an error's code, if the process may be ready a moment later */
};

#define IMAGE_CLOSED ((struct image){.memory = -1})

/* Gives 0 or an errno. */
int image_open(pid_t pid, struct image *image);
void image_close(struct image *image);
/* True once the process has ended or executed another program. */
bool image_is_gone(const struct image *image);
/*
 * Whether that thread runs the image's program, with no more rights. What was read from one process
 * is its user's word, and root must not act on that in a setuid program which the user has started.
 */
bool image_vouches_for(const struct image *image, pid_t thread);
MUST_CHECK struct error *image_explain_loss(const struct image *image);

/* These fail unless they move every byte. Writing works on code too, as a debugger's does. */
bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size);
bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size);
/* As much of a string as fits. To be freed. */
char *image_read_string(const struct image *image, uint64_t address, size_t longest);

void image_reread_mappings(struct image *image);
/* NULL if nothing was mapped there when the mappings were last read. */
const struct image_mapping *image_mapping_at(const struct image *image, uint64_t address);
/* Whether it is of one of Sillage's libraries, or of a copy of one. */
bool image_is_sillages(const struct image_mapping *mapping);

/*
 * Opens a path below /proc/THREAD, which the process may have pointed anywhere, if it leads to a
 * regular file that `is_right` accepts. Otherwise gives -1, and has opened no other file.
 */
int image_open_file(pid_t thread, const char *path, int flags,
                    bool (*is_right)(const struct stat *, const void *), const void *context);
