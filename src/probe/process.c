#include "probe/process.h"

#include "shared/time_namespace.h"

#include <string.h>
#include <sys/prctl.h>

static uint32_t epochs;

struct fork_page fork_page;
struct binding no_binding = {.generation = UINT32_MAX, .epoch = UINT32_MAX};
struct syscall_ban syscall_ban;
struct process process = {.binding = &no_binding};

bool process_has_rules(void)
{
    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++) {
        if (rules_word_segment(LOAD(&process.registry->rules[tracer], SEQ_CST)) >= 0)
            return true;
    }
    return false;
}

uint32_t process_epoch(void)
{
    uint32_t epoch = LOAD(&fork_page.epoch, RELAXED);

    if (epoch)
        return epoch;

    const uint32_t fresh = __atomic_add_fetch(&epochs, 1, __ATOMIC_RELAXED);
    return CAS(&fork_page.epoch, &epoch, fresh, RELAXED, RELAXED) ? fresh : epoch;
}

void process_raise_key(uint32_t generation)
{
    uint64_t key = LOAD(&fork_page.key, SEQ_CST);

    while (key < generation_key(generation) &&
           !CAS(&fork_page.key, &key, generation_key(generation), SEQ_CST, SEQ_CST)) {
    }
}

int64_t process_time_offset(void)
{
    static int64_t offset;
    static bool is_known;

    if (!LOAD(&is_known, ACQUIRE)) {
        STORE(&offset, time_namespace_offset(), RELAXED);
        STORE(&is_known, true, RELEASE);
    }
    return LOAD(&offset, RELAXED);
}

void process_report_to(struct registry *registry, enum trouble_kind kind, uint64_t channel,
                       int number, const char *detail)
{
    const uint32_t sequence = __atomic_add_fetch(&registry->trouble_count, 1, __ATOMIC_RELAXED);
    struct trouble *const shared = &registry->troubles[(sequence - 1) % REGISTRY_TROUBLES];
    struct trouble trouble = {.kind = kind, .channel = channel, .number = number};

    trouble.rules_read_at = LOAD(&process.rules_read_at, RELAXED);
    if (trouble.rules_read_at)
        trouble.rules_read_at -= process_time_offset();
    if (LOAD(&system_calls_forbidden, ACQUIRE)) {
        trouble.pid = syscall_ban.identity.vpid;
        memcpy(trouble.program, syscall_ban.identity.procname, sizeof trouble.program);
    } else {
        trouble.pid = getpid();
        prctl(PR_GET_NAME, trouble.program);
    }
    memcpy(trouble.detail, detail, strnlen(detail, sizeof trouble.detail - 1));
    *shared = trouble;
    STORE(&shared->sequence, sequence, RELEASE);
}

void process_report(enum trouble_kind kind, uint64_t channel, int number, const char *detail)
{
    process_report_to(process.registry, kind, channel, number, detail);
}
