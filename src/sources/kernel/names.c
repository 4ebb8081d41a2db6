#include "sources/kernel/names.h"

#include "base/alloc.h"
#include "base/glob.h"

#include <string.h>

/*
 * The first row that fits applies. A row without a field replaces the start of an event's name,
 * `event`, by `becomes`. A row with a field applies to the events that `event` matches as a
 * pattern, and renames the field unless `becomes` is NULL.
 */
static const struct renaming {
    const char *system, *event, *field, *becomes;
    enum treatment treatment;
} renamings[] = {
#define EVENTS(system, start, becomes)            \
    {                                             \
        system, start, NULL, becomes, TREAT_PLAIN \
    }
#define FIELD(system, events, field, becomes)       \
    {                                               \
        system, events, field, becomes, TREAT_PLAIN \
    }
#define TREAT(system, events, field, how)        \
    {                                            \
        system, events, field, NULL, TREAT_##how \
    }
    EVENTS("asoc", "", "asoc_"),
    EVENTS("compaction", "mm_", ""),
    EVENTS("exceptions", "", "x86_exceptions_"),
    EVENTS("irq", "softirq_", "irq_softirq_"),
    EVENTS("irq", "tasklet_", "irq_tasklet_"),
    EVENTS("irq_vectors", "", "x86_irq_vectors_"),
    EVENTS("kmem", "kmem_", "kmem_"),
    EVENTS("kmem", "", "kmem_"),
#if defined(__x86_64__) || defined(__i386__)
    EVENTS("kvm", "kvm_entry", "kvm_x86_entry"),
    EVENTS("kvm", "kvm_exit", "kvm_x86_exit"),
#endif
    EVENTS("net", "netif_", "net_if_"),
    EVENTS("net", "napi_", "net_napi_"),
    EVENTS("power", "power_", "power_"),
    EVENTS("power", "", "power_"),
    EVENTS("preemptirq", "", "preemptirq_"),
    EVENTS("printk", "", "printk_"),
    EVENTS("raw_syscalls", "", "raw_syscalls_"),
    EVENTS("skb", "consume_skb", "skb_consume"),
    EVENTS("skb", "kfree_skb", "skb_kfree"),
    EVENTS(SYSCALL_SYSTEM, "sys_enter_", "syscall_entry_"),
    EVENTS(SYSCALL_SYSTEM, "sys_exit_", "syscall_exit_"),
    EVENTS("timer", "timer_", "timer_"),
    EVENTS("timer", "", "timer_"),
    EVENTS("writeback", "writeback_", "writeback_"),
    EVENTS("writeback", "", "writeback_"),

    FIELD("sched", "*", "pid", "tid"),
    FIELD("sched", "*", "prev_pid", "prev_tid"),
    FIELD("sched", "*", "next_pid", "next_tid"),
    FIELD("sched", "*", "parent_pid", "parent_tid"),
    FIELD("sched", "*", "child_pid", "child_tid"),
    FIELD("sched", "*", "old_pid", "old_tid"),
    TREAT("sched", "*", "*prio", PRIORITY),
    TREAT("sched", "sched_switch", "prev_state", TASK_STATE),

    FIELD("*", "*", "__probe_ip", "ip"),
    FIELD("*", "*", "__probe_func", "ip"),
    FIELD("*", "*", "__probe_ret_ip", "parent_ip"),

    TREAT(SYSCALL_SYSTEM, "*", "filename", PATH),
    TREAT(SYSCALL_SYSTEM, "*", "*pathname", PATH),
    TREAT(SYSCALL_SYSTEM, "*", "path", PATH),
    TREAT(SYSCALL_SYSTEM, "*", "oldname", PATH),
    TREAT(SYSCALL_SYSTEM, "*", "newname", PATH),
    TREAT(SYSCALL_SYSTEM, "*", "special*", PATH),
    TREAT(SYSCALL_SYSTEM, "sys_enter_mount", "d*_name", PATH),
    TREAT(SYSCALL_SYSTEM, "sys_enter_pivot_root", "put_old", PATH),
    TREAT(SYSCALL_SYSTEM, "sys_enter_pivot_root", "new_root", PATH),
    TREAT(SYSCALL_SYSTEM, "sys_enter_umount", "name", PATH),
    TREAT(SYSCALL_SYSTEM, "sys_enter_acct", "name", PATH),
    TREAT(SYSCALL_SYSTEM, "sys_enter_name_to_handle_at", "name", PATH),
    TREAT(SYSCALL_SYSTEM, "*", "__syscall_nr", DROP),

    /* The bytes that programs read and write. Only a TREAT_PATH row lets a `_val` field through. */
    TREAT(SYSCALL_SYSTEM, "*", "__*_val", DROP),
    TREAT("9p", "9p_protocol_dump", "line", DROP),
    TREAT("i2c*", "*", "buf", DROP),
    TREAT("smbus", "*", "buf", DROP),
    TREAT("spi", "*", "*x_buf", DROP),
};

static bool matches(const char *pattern, const char *text)
{
    return glob_matches(pattern, text, strlen(text));
}

char *rename_event(const char *system, const char *event)
{
    for (const struct renaming *row = renamings; row < renamings + COUNT_OF(renamings); row++) {
        const size_t start = strlen(row->event);

        if (!row->field && strcmp(row->system, system) == 0 && !strncmp(row->event, event, start))
            return format_string("%s%s", row->becomes, event + start);
    }
    return copy_string(event);
}

enum treatment rename_field(const char *system, const char *event, const char **field)
{
    for (const struct renaming *row = renamings; row < renamings + COUNT_OF(renamings); row++) {
        if (row->field && matches(row->system, system) && matches(row->event, event) &&
            matches(row->field, *field)) {
            *field = row->becomes ?: *field;
            return row->treatment;
        }
    }
    return TREAT_PLAIN;
}
