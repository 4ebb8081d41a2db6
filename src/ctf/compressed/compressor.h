/* Turns packets into pieces. */
#pragma once

#include "base/buffer.h"
#include "ctf/compressed/layout.h"
#include "ctf/packet.h"

struct compressor;

/*
 * Any thread may borrow one, for a packet or for longer. They take a megabyte or two each, so
 * there are only as many as are at work at once.
 */
struct compressor *compressor_borrow(void);
void compressor_give_back(struct compressor *compressor);
DEFINE_CLEANUP(struct compressor *, compressor_give_back)

/*
 * Starts on a packet that has `size` bytes after its head. With no head, they are any bytes that
 * are to be stored as they are.
 */
void compressor_begin(struct compressor *compressor, const struct ctf_packet *head, uint64_t size,
                      struct layout_source layouts);
bool compressor_has_ended(const struct compressor *compressor);
/*
 * Appends a piece, and gives how many bytes went into it. `bytes` has the packet's next
 * PIECE_MOST_PLAIN bytes, or all that are left.
 */
size_t compressor_add_piece(struct compressor *compressor, const void *bytes, struct buffer *out);

/* All of that, for a packet in memory. Its head can come later, once its size has been seen. */
void compress_records(const void *records, size_t size, struct layout_source layouts,
                      struct buffer *pieces);
void compressed_set_head(struct buffer *pieces, const struct ctf_packet *head);

/* The most by which pieces are larger than their packet, which has `size` bytes after its head. */
uint64_t most_compressed_growth(uint64_t size);
