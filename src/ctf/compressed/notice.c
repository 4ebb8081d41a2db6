#include "ctf/compressed/notice.h"

#include "base/starts_with.h"
#include "ctf/dialect.h"

bool set_compression_notice(struct buffer *metadata, bool is_wanted)
{
    const size_t start = metadata_text_start(metadata);
    const size_t at = start + strlen(CTF_TSDL_SIGNATURE), length = strlen(COMPRESSION_NOTICE);

    if (metadata->size < at || !starts_with(metadata->data + start, CTF_TSDL_SIGNATURE) ||
        starts_with(metadata->data + at, COMPRESSION_NOTICE) == is_wanted)
        return false;

    const size_t rest = is_wanted ? at : at + length;
    struct buffer changed = {0};

    buffer_append(&changed, metadata->data, at);
    buffer_append(&changed, COMPRESSION_NOTICE, is_wanted ? length : 0);
    buffer_append(&changed, metadata->data + rest, metadata->size - rest);
    if (start)
        metadata_grow_first_packet(&changed, is_wanted ? (int)length : -(int)length);
    buffer_free(metadata);
    *metadata = changed;
    return true;
}
