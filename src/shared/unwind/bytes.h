/* Reads DWARF's numbers from bytes that may be damaged. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A read past the end gives 0 and sets `has_failed`. */
struct dwarf_bytes {
    const uint8_t *at, *end;
    bool has_failed;
};

static inline bool dwarf_skip(struct dwarf_bytes *bytes, uint64_t size)
{
    const bool fits = size <= (uint64_t)(bytes->end - bytes->at);

    bytes->at = fits ? bytes->at + size : bytes->end;
    bytes->has_failed |= !fits;
    return fits;
}

#define DWARF_READ(type, bytes)                                          \
    ({                                                                   \
        type value_ = 0;                                                 \
        if (dwarf_skip(bytes, sizeof value_))                            \
            memcpy(&value_, (bytes)->at - sizeof value_, sizeof value_); \
        value_;                                                          \
    })

static inline uint64_t dwarf_leb128(struct dwarf_bytes *bytes, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = DWARF_READ(uint8_t, bytes);

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | UINT64_MAX << shift << 7 : value;
    }
    bytes->has_failed = true;
    return 0;
}

/* Takes the next `size` bytes out, to be read apart. */
static inline struct dwarf_bytes dwarf_take(struct dwarf_bytes *bytes, uint64_t size)
{
    const uint8_t *const start = bytes->at;

    dwarf_skip(bytes, size);
    return (struct dwarf_bytes){start, bytes->at, bytes->has_failed};
}
