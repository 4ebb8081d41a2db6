#include "sources/preload/call_site.h"

#include "sources/preload/frame_rule.h"
#include "sources/preload/runtime_code.h"

enum {
    STEP_INDEX_BITS = 14,
    STEP_TAG_BITS = 34,
    MOST_RUNTIME_FRAMES = 128,
    LARGEST_FRAME = 1 << 20,
    WORD = sizeof(void *),
};

/* What is known of one return address, in one word so that threads can share it without a lock. */
union frame_step {
    uint64_t word;
    struct {
        uint64_t tag : STEP_TAG_BITS; /* the bits of the address that its index does not give */
        uint64_t kind : 2;
        /* A frame_rule, in words. There is none if `return_address` is 0. */
        uint64_t from_frame_pointer : 1, top : 11, return_address : 8, frame_pointer : 8;
    };
};

static uint64_t steps[1 << STEP_INDEX_BITS];

bool wrappers_are_started;

/* A program may clear its environment later. */
__attribute__((constructor)) static void start(void)
{
    wrappers_are_started = true;
}

static __attribute__((noinline)) union frame_step learn_step(uintptr_t address)
{
    /* A return address may already belong to the next function. */
    const uintptr_t code = address - 1;
    const uint8_t *frame_index;
    const union frame_step bare = {.tag = address >> STEP_INDEX_BITS,
                                   .kind = runtime_code_classify(code, &frame_index)};
    union frame_step step = bare;
    struct frame_rule rule;

    if (step.kind < CODE_OF_TEMPLATE || !frame_rule_find(frame_index, code, &rule))
        return bare;
    step.from_frame_pointer = rule.from_frame_pointer;
    step.top = rule.top / WORD;
    step.return_address = rule.return_address / WORD;
    step.frame_pointer = rule.frame_pointer / WORD;

    const bool fits = (uint64_t)step.top * WORD == rule.top &&
                      (uint64_t)step.return_address * WORD == rule.return_address &&
                      (uint64_t)step.frame_pointer * WORD == rule.frame_pointer;
    return fits ? step : bare;
}

static inline union frame_step step_at(const void *return_address)
{
    const uintptr_t address = (uintptr_t)return_address, tag = address >> STEP_INDEX_BITS;
    uint64_t *const slot = &steps[(address ^ tag) % (1 << STEP_INDEX_BITS)];
    union frame_step step = {__atomic_load_n(slot, __ATOMIC_RELAXED)};

    if (__builtin_expect(step.tag != tag, false)) {
        step = learn_step(address);
        if (step.tag == tag)
            __atomic_store_n(slot, step.word, __ATOMIC_RELAXED);
    }
    return step;
}

/* It reads other functions' frames, which a sanitizer has fenced off. */
static __attribute__((no_sanitize_address)) const void *walk(struct call_origin frame)
{
    const void *best = wrappers_are_started ? frame.return_address : NULL;

    for (int depth = 0; depth < MOST_RUNTIME_FRAMES; depth++) {
        const union frame_step step = step_at(frame.return_address);

        if (step.kind == CODE_OF_PROGRAM)
            return frame.return_address;
        if (step.kind == CODE_OF_TEMPLATE)
            best = frame.return_address;

        const uintptr_t top =
            (uintptr_t)(step.from_frame_pointer ? frame.frame_pointer : frame.stack_pointer) +
            (uintptr_t)step.top * WORD;
        if (!step.return_address || top - (uintptr_t)frame.stack_pointer > LARGEST_FRAME)
            break;
        frame.stack_pointer = (const char *)top;
        frame.return_address = *((const void **)top - step.return_address);
        if (step.frame_pointer)
            frame.frame_pointer = *((const char **)top - step.frame_pointer);
    }
    return best;
}

const void *call_site_find(const struct call_origin *origin)
{
    const void *site = walk(*origin);

    if (site)
        announce(site);
    return site;
}

void forget_unloaded_code(void)
{
    runtime_code_forget();
    for (size_t slot = 0; slot < 1 << STEP_INDEX_BITS; slot++)
        if (__atomic_load_n(&steps[slot], __ATOMIC_RELAXED))
            __atomic_store_n(&steps[slot], 0, __ATOMIC_RELAXED);
}
