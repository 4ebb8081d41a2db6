#include "saved/trigger_rules.h"

/* clang-format off */
const struct trigger_rule_type trigger_rule_types[] = {
    {DOMAIN_USER, RULE_TRACEPOINT, "user:tracepoint", "user", "event_rule_user_tracepoint",
     "user tracepoint"},
    {DOMAIN_KERNEL, RULE_TRACEPOINT, "kernel:tracepoint", "kernel", "event_rule_kernel_tracepoint",
     "kernel tracepoint"},
    {DOMAIN_KERNEL, RULE_SYSCALL, "kernel:syscall", "syscall", "event_rule_kernel_syscall",
     "kernel:syscall"},
    {DOMAIN_KERNEL, RULE_PROBE, "kernel:kprobe", "kprobe", "event_rule_kernel_kprobe",
     "kernel:kprobe"},
    {DOMAIN_KERNEL, RULE_USERSPACE_PROBE, "kernel:uprobe", "uprobe", "event_rule_kernel_uprobe",
     "kernel:uprobe"},
    {DOMAIN_USER, RULE_JUL, "jul:logging", "jul", "event_rule_jul_logging", "jul:logging"},
    {DOMAIN_USER, RULE_LOG4J, "log4j:logging", "log4j", "event_rule_log4j_logging", "log4j:logging"},
    {DOMAIN_USER, RULE_LOG4J2, "log4j2:logging", "log4j2", "event_rule_log4j2_logging",
     "log4j2:logging"},
    {DOMAIN_USER, RULE_PYTHON, "python:logging", "python", "event_rule_python_logging",
     "python:logging"},
    {0},
};
/* clang-format on */

const struct trigger_rule_type *trigger_rule_type_of(const struct condition *condition)
{
    for (const struct trigger_rule_type *type = trigger_rule_types; type->name; type++)
        if (type->domain == condition->domain && type->kind == condition->rule.kind)
            return type;
    return trigger_rule_types;
}
