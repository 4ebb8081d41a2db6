/* The table of domains. A new domain is a row and a name here. */
#include "config/config.h"

const char *const domain_names[] = {"userspace", "kernel", "samples", NULL};
_Static_assert(COUNT_OF(domain_names) == DOMAIN_COUNT + 1, "each domain has a name");

#define LOGGING_RULES (1 << RULE_JUL | 1 << RULE_LOG4J | 1 << RULE_LOG4J2 | 1 << RULE_PYTHON)

/* clang-format off */
const struct domain_row domain_table[DOMAIN_COUNT] = {
    [DOMAIN_USER] = {
        .writer = WRITER_PROGRAMS, .rule_kinds = 1 << RULE_TRACEPOINT | LOGGING_RULES,
        .has_log_levels = true, .block_size = 512 << 10,
        .folder = "ust", .xml_name = "UST", .trigger_name = "user", .label = "ust",
        .title = "User space", .list_name = "UST global", .ctl_type = 2,
    },
    [DOMAIN_KERNEL] = {
        .writer = WRITER_KERNEL, .rule_kinds = ~LOGGING_RULES, .tracks_host_ids = true,
        .block_size = 1 << 20, .read_timer_us = 200000,
        .folder = "kernel", .xml_name = "KERNEL", .trigger_name = "kernel", .label = "Kernel",
        .title = "Linux kernel", .list_name = "Kernel", .ctl_type = 1,
    },
    [DOMAIN_SAMPLES] = {
        .writer = WRITER_SAMPLER, .block_size = 1 << 20,
        .folder = "samples", .xml_name = "SAMPLES", .trigger_name = "samples", .label = "Samples",
        .title = "Samples", .list_name = "Samples",
    },
};
/* clang-format on */

bool domain_takes(enum domain domain, enum rule_kind kind)
{
    return domain_table[domain].rule_kinds >> kind & 1;
}

bool domain_tracks(enum domain domain, enum tracked_id id)
{
    return domain_table[domain].tracks_host_ids || tracked_id_names[id][0] == 'v';
}

enum tracked_id domain_pid_tracker(enum domain domain)
{
    return domain_tracks(domain, TRACKED_PID) ? TRACKED_PID : TRACKED_VPID;
}
