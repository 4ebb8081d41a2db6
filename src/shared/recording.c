#include "shared/recording.h"

#include "shared/digits.h"
#include "shared/loader_calls.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define MARK UINT64_C(0x53)

enum {
    NAMESPACE_SHIFT = 31,
    FILTERS_SHIFT = 47,
    VERDICT_SHIFT = 51,
    DEPTH_SHIFT = 53,
    MARK_SHIFT = 56,
};

uint64_t recording_token_pack(const struct recording_token *token)
{
    return MARK << MARK_SHIFT | (uint64_t)token->depth << DEPTH_SHIFT |
           (uint64_t)token->verdict << VERDICT_SHIFT | (uint64_t)token->filters << FILTERS_SHIFT |
           (uint64_t)token->ipc_namespace << NAMESPACE_SHIFT | (uint64_t)token->registry;
}

struct recording_token recording_token_unpack(uint64_t packed)
{
    return (struct recording_token){.registry = (int)(packed & INT32_MAX),
                                    .ipc_namespace = (uint16_t)(packed >> NAMESPACE_SHIFT),
                                    .filters = packed >> FILTERS_SHIFT & RECORDING_MOST_FILTERS,
                                    .verdict = packed >> VERDICT_SHIFT & 3,
                                    .depth = packed >> DEPTH_SHIFT & 7};
}

uint64_t recording_of_token(uint64_t packed)
{
    return packed & ~((UINT64_C(1) << DEPTH_SHIFT) - (UINT64_C(1) << FILTERS_SHIFT));
}

uint64_t recording_token_inherited(bool may_ask_kernel)
{
    static const char label[] = "Max file locks";
    const char *variable = secure_getenv(RECORDING_VARIABLE) ?: "";
    uint64_t limits[2] = {0};

    if (may_ask_kernel) {
        syscall(SYS_prlimit64, 0, RLIMIT_LOCKS, NULL, limits);
    } else {
        char text[1536];
        const char *line = strstr(loader_read_text("/proc/self/limits", text, sizeof text), label);

        limits[0] = line ? read_digits(&(const char *){line + sizeof label}, 10) : 0;
    }

    const uint64_t packed = limits[0] >> MARK_SHIFT == MARK || limits[0] == RECORDING_HAS_ENDED
                                ? limits[0]
                                : read_digits(&variable, 16);
    return packed >> MARK_SHIFT == MARK ? packed : 0;
}
