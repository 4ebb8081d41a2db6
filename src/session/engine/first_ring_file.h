/* Reads a file of --shm-path that release 1.0 left, as a buffer of today's layout. */
#pragma once

#include "base/error.h"
#include "shared/channel_memory.h"

/* Gives private memory of the geometry's size, for munmap(). Its data is mapped from the file. */
MUST_CHECK struct error *first_ring_file_map(int file, const char *path, uint64_t file_size,
                                             const struct ring_geometry *geometry,
                                             struct channel_memory **memory);
