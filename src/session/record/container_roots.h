/*
 * Keeps the file systems of the command's containers, so that the symbols of what ran there can be
 * read when the recording ends, although the paths mean nothing outside.
 */
#pragma once

#include "analysis/symbols/file_holder.h"
#include "base/vector.h"

struct mount_namespace {
    ino_t inode;
    int descriptor;
};
typedef VECTOR(struct mount_namespace) mount_namespace_vector;

/* Adds those of the caller's descendants. */
void container_roots_note(mount_namespace_vector *namespaces);
void container_roots_note_process(mount_namespace_vector *namespaces, pid_t pid);
/* Gives the holder the root of each, which must stay noted for as long as it is used. */
void container_roots_open(const mount_namespace_vector *namespaces, struct file_holder *holder);
