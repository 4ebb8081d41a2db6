#include "sources/preload/call_choice.h"

#include "shared/time_namespace.h"
#include "sources/preload/call_stack.h"
#include "sources/preload/call_values.h"

#include <errno.h>
#include <string.h>

/* It is never freed, as any thread may be reading it. */
struct hooked_module {
    struct hooked_module *next;
    uint64_t serial; /* a later module may take the addresses of one that was unloaded */
    uintptr_t bias;
    struct module_choice_header header;
    struct hooked_function functions[];
};

struct call_choice call_choice;
THREAD_LOCAL struct anchor call_clock_anchor;

static struct hooked_module *hooked_modules;
static int64_t clock_shift;

static void forget_hooks(void)
{
    /* Pages that were never written stay unmapped. */
    for (size_t slot = 0; slot < 1 << KNOWN_HOOK_BITS; slot++) {
        if (LOAD(&call_choice.known_hooks[slot], RELAXED))
            STORE(&call_choice.known_hooks[slot], 0, RELAXED);
    }
}

static void set_limits(const struct call_limits *limits)
{
    const bool is_by_name = limits->chooses_by_name || limits->excludes_by_name;

    if (memcmp(limits, &call_choice.limits, sizeof *limits) == 0)
        return;
    if (limits->least_duration_ns)
        clock_shift = limits->clock_offset_ns - time_namespace_offset();
    call_choice.limits = *limits;
    forget_hooks();
    call_choice.has_limits = limits->least_duration_ns || limits->most_depth || limits->needs_root;
    call_choice.treats_hooks = is_by_name || limits->needs_root || limits->has_signatures;
}

static void add_hooked_module(const struct module_choice_header *header, const void *functions,
                              uintptr_t bias)
{
    static uint64_t latest_serial;
    const size_t size = header->function_count * sizeof(struct hooked_function);
    struct hooked_module *module = LOAD(&hooked_modules, ACQUIRE);

    /* A plug-in that is loaded again and again takes no more memory. */
    while (module &&
           (module->bias != bias || memcmp(&module->header, header, sizeof *header) != 0 ||
            memcmp(module->functions, functions, size) != 0))
        module = module->next;
    if (!module && (module = call_memory_map(sizeof *module + size))) {
        *module = (struct hooked_module){LOAD(&hooked_modules, RELAXED), 0, bias, *header};
        memcpy(module->functions, functions, size);
        while (!CAS(&hooked_modules, &module->next, module, RELEASE, RELAXED))
            continue;
    }
    if (module)
        STORE(&module->serial, __atomic_add_fetch(&latest_serial, 1, __ATOMIC_RELAXED), SEQ_CST);
    forget_hooks();
}

void call_choice_load(const void *packed, size_t size, uintptr_t bias)
{
    const int saved = errno;
    struct module_choice_header header;

    if (size < sizeof header)
        return;
    memcpy(&header, packed, sizeof header);

    const char *functions = (const char *)packed + sizeof header;
    const uint64_t functions_size =
        (uint64_t)header.function_count * sizeof(struct hooked_function);
    if (size - sizeof header <
        functions_size + (uint64_t)header.signature_count * sizeof(struct call_signature))
        return;
    if (header.end)
        add_hooked_module(&header, functions, bias);
    call_values_declare(functions + functions_size, header.signature_count,
                        header.limits.least_duration_ns);
    set_limits(&header.limits);
    errno = saved;
}

static uint32_t treatment_in(const struct hooked_module *module, uint64_t address)
{
    for (size_t low = 0, high = module->header.function_count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (module->functions[middle].address == address)
            return module->functions[middle].treatment;
        if (module->functions[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return module->header.usual_treatment;
}

uint32_t look_up_hook(const void *function)
{
    uint32_t treatment = call_choice.limits.chooses_by_name ? 0 : TREATMENT_PLAIN;
    uint64_t serial = 0;

    for (const struct hooked_module *module = LOAD(&hooked_modules, ACQUIRE); module;
         module = module->next) {
        const uint64_t address = (uintptr_t)function - module->bias;

        if (module->header.start <= address && address < module->header.end &&
            LOAD(&module->serial, RELAXED) > serial) {
            serial = LOAD(&module->serial, RELAXED);
            treatment = treatment_in(module, address);
        }
    }
    if (treatment >> TREATMENT_SIGNATURE_SHIFT)
        treatment = treatment % (1 << HOOK_TREATMENT_BITS) | TREATMENT_HOOKED;
    STORE(known_hook(function), (uint64_t)(uintptr_t)function << HOOK_TREATMENT_BITS | treatment,
          RELAXED);
    return treatment;
}

uint64_t call_clock_renew(void)
{
    struct anchor next;
    uint64_t time;

    if (!ARCH_HAS_SEQUENCES || !call_choice.limits.counter_is_clock)
        return monotonic_now() + clock_shift;
    if (anchor_renew(&call_clock_anchor, clock_shift, &next, &time)) {
        const uint64_t span = next.span;

        /* A signal handler finds the anchor whole, or expired. */
        STORE(&call_clock_anchor.span, next.span = 0, RELAXED);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        call_clock_anchor = next;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        STORE(&call_clock_anchor.span, span, RELAXED);
    }
    return time;
}
