/*
 * Buffers that are files, under --shm-path. Whoever truncates such a file would make the daemon's
 * next access to it a SIGBUS. Zeroed memory is a valid, empty buffer, so the handler maps that in
 * the file's place and the daemon carries on.
 */
#pragma once

#include "session/engine/session.h"

/*
 * Users keep these files. So a change to a buffer's layout takes a new number, and a way to read
 * the old one. The first release noted no number, which reads as 0: see first_ring_file.h.
 */
#define RING_FILE_LAYOUT 2

char *ring_folder(const struct session *session);
char *ring_file_path(const struct session *session, size_t index, const char *folder);
MUST_CHECK struct error *ring_file_open(const struct session *session, size_t index,
                                        const char *folder, int flags,
                                        struct channel_buffer *buffer);
void ring_file_unmap(struct channel_buffer *buffer);
