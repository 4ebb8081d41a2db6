/* Places in a trace, from which a reader can go on without reading what comes before. */
#pragma once

#include "ctf/reader/reader.h"

/* Where a stream's next event is. It holds for any reader of the same files. */
struct stream_mark {
    int64_t time; /* of that event */
    uint64_t stream, file;
    uint64_t packet_offset, position;
    uint64_t clock;
};

typedef VECTOR(struct stream_mark) stream_marks;

/* Gives a mark for each stream that has not ended. The event that was just given counts as next. */
void reader_mark(const struct reader *reader, stream_marks *marks);
/* Goes on from the marks, which are by reader_mark(). A stream that has none has ended. */
MUST_CHECK struct error *reader_seek(struct reader *reader, const stream_marks *marks);

/* Copies a stream's bytes, as they are when plain, from the file of an event_place. */
bool reader_copy_bytes(struct reader *reader, size_t file_index, uint64_t offset, void *bytes,
                       size_t size);
