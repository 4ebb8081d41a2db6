/* The same bytes as a file's tables and as a copy of a stack. A walk stays inside both, and ends.
 */
#include "fuzz.h"

#include "base/alloc.h"
#include "shared/unwind/unwind.h"

enum {
    BASE = 0x1000,
    STACK = 0x10000,
};

static struct code_mapping mapping;

static const struct code_mapping *locate(struct unwinder *unwinder, uint64_t address)
{
    (void)unwinder;
    return address - mapping.base < mapping.size ? &mapping : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct unwind_cache cache;
    AUTO_FREE void *stack = copy_bytes(data, size);

    for (uint64_t pc = BASE; pc < BASE + 64; pc++) {
        const struct unwind_tables tables = {data, 256, size, .index = pc % 2 ? 256 : 0,
                                             .frames = 256 + 20};
        struct unwinder unwinder = {
            {STACK, size / 8 * 8, .bytes = stack}, &cache, .locate = locate};
        struct unwind_cursor cursor = {pc, .is_interrupted = pc % 3};
        struct stack_frame frames[16];

        mapping = (struct code_mapping){BASE, 4096, .cache_key = mapping.cache_key + 4099,
                                        .tables = &tables};
        for (size_t at = 0; at < REGISTER_COUNT; at++)
            cursor.registers[at] = STACK + 8 * at;
        if (unwind(&unwinder, &cursor, frames, COUNT_OF(frames), &(bool){false}) > COUNT_OF(frames))
            abort();
    }
    return 0;
}
