#include "sources/kernel/probes.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/nearest.h"
#include "sources/kernel/elf_sites.h"
#include "sources/kernel/tracefs.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

/* Where a function's first instruction finds its return address. */
#if defined(__x86_64__) || defined(__i386__)
#define FETCH_PARENT " parent_ip=$stack0"
#elif defined(__aarch64__)
#define FETCH_PARENT " parent_ip=%lr"
#else
#define FETCH_PARENT ""
#endif

/* A return probe follows this many calls at once, sleeping ones too. It is the most allowed. */
#define RETURN_PROBE "r4096"

#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:"

bool probe_name(const struct tracefs_instance *instance, const char *identity, const char *suffix,
                struct probe_event *event)
{
    event->suffix = suffix;
    snprintf(event->event, sizeof event->event, "%s_%016" PRIx64 "%s", instance->name,
             hash_bytes(identity, strlen(identity)), suffix);

    AUTO_FREE char *path = format_string("events/" PROBE_GROUP "/%s", event->event);

    return tracefs_has(instance->root, path);
}

int probe_define(const struct tracefs_instance *instance, const char *type,
                 const struct probe_event *event, const char *place, const char *arguments)
{
    AUTO_FREE char *command =
        format_string("%s:" PROBE_GROUP "/%s %s%s\n", type, event->event, place, arguments);

    return tracefs_write(instance->root, "dynamic_events", command);
}

/* NULL if the kernel has it. */
static struct error *unknown_symbol(const char *symbol)
{
    AUTO_FREE char *symbols = tracefs_read(AT_FDCWD, "/proc/kallsyms");
    struct nearest nearest = {.typed = symbol};

    FOR_EACH_LINE(line, symbols)
    {
        char *name = strstr(line, " T ") ?: strstr(line, " t ");

        if (!name)
            continue;
        name = strsep(&(char *){name + 3}, "\t");
        if (strcmp(name, symbol) == 0)
            return NULL;
        nearest_offer(&nearest, name);
    }

    struct error *error = error_new("The kernel has no function `%s`", symbol);

    if (nearest.best)
        return error_remedy(error, "Did you mean `%s`?", nearest.best);
    return error_remedy(error, "/proc/kallsyms lists the functions. One that was inlined, or whose "
                               "module is not loaded, is not there.");
}

static struct error *kprobe_refusal(int number, const char *location, const char *symbol)
{
    /* Newer kernels call a name that they don't know invalid. */
    if (number == ENOENT || (number == EINVAL && !isdigit((unsigned char)*symbol)))
        TRY(unknown_symbol(symbol));
    if (number == EADDRNOTAVAIL)
        return error_remedy(error_new("The kernel has several functions called `%s`", symbol),
                            "Give the address of one, from /proc/kallsyms.");
    if (number == EILSEQ)
        return error_remedy(error_new("No instruction starts at `%s`", location),
                            "Take the offset from a disassembly of the function.");
    return error_remedy(error_system(number, "The kernel refuses a probe at `%s`", location),
                        "Code that tracing itself uses cannot be probed, and --function needs the "
                        "start of a function. Try a caller.");
}

static struct error *define_kprobes(const struct tracefs_instance *instance,
                                    const struct rule_config *rule,
                                    const struct probe_location *location, const char *identity,
                                    struct probe_events *events)
{
    AUTO_FREE char *place = probe_location_format(location);
    const char *symbol = location->symbol ?: place;
    int number = 0;

    /* The place becomes part of a command to the kernel. */
    if (symbol[strspn(symbol, SYMBOL_CHARACTERS)] || strlen(symbol) > SILLAGE_MAX_NAME)
        return error_remedy(error_new("`%s` is not a place in the kernel", place),
                            "Give SYMBOL, SYMBOL+OFFSET or an address.");
    if (!tracefs_has(instance->root, "kprobe_events"))
        return error_remedy(
            error_new("This kernel has no kprobes, so `%s` cannot be probed", symbol),
            "Use a tracepoint (`sillage list --kernel`), or boot a kernel that was "
            "built with CONFIG_KPROBE_EVENTS.");

    struct probe_event *first = &events->items[0], *second = &events->items[1];

    events->count = rule->kind == RULE_FUNCTION ? 2 : 1;
    if (rule->kind == RULE_PROBE) {
        if (!probe_name(instance, identity, "", first))
            number = probe_define(instance, "p", first, place, "");
    } else {
        /* The newer probe runs first, and so sees the return address before it is diverted. */
        if (!probe_name(instance, identity, "_exit", first))
            number = probe_define(instance, RETURN_PROBE, first, place, "");
        if (!number && !probe_name(instance, identity, "_entry", second))
            number = probe_define(instance, "p", second, place, FETCH_PARENT);
    }
    return number ? kprobe_refusal(number, place, symbol) : NULL;
}

static struct error *define_uprobe(const struct tracefs_instance *instance,
                                   const struct rule_config *rule,
                                   const struct probe_location *location, const char *identity,
                                   struct probe_events *events)
{
    __attribute__((cleanup(elf_sites_free))) struct elf_sites found = {.file = -1};

    events->count = 1;
    if (probe_name(instance, identity, "", events->items))
        return NULL;
    TRY(elf_sites_find(location, &found));
    if (!tracefs_has(instance->root, "uprobe_events"))
        return error_remedy(
            error_new("This kernel has no uprobes, so `%s` cannot be probed", rule->location),
            "Boot a kernel that was built with CONFIG_UPROBE_EVENTS.");
    VECTOR_FOR_EACH(site, &found.sites) {
        AUTO_BUFFER struct buffer place = {0};

        /* This path is the very file that was read, and has no space for the kernel to split at. */
        buffer_printf(&place, "/proc/self/fd/%d:0x%" PRIx64, found.file, site->offset);
        if (site->semaphore)
            buffer_printf(&place, "(0x%" PRIx64 ")", site->semaphore);

        const int number = probe_define(instance, "p", events->items, place.data, "");

        /* Two symbols of one name may be one function. */
        if (number && number != EEXIST)
            return error_system(number, "The kernel refuses a probe at `%s`", rule->location);
    }
    return NULL;
}

struct error *probes_define(const struct tracefs_instance *instance, const struct rule_config *rule,
                            struct probe_events *events)
{
    AUTO_LOCATION struct probe_location location = {0};
    AUTO_FREE char *identity = format_string("%d %s\n%s", rule->kind, rule->name, rule->location);

    TRY(probe_location_parse(rule->kind, rule->location, &location));
    if (rule->kind == RULE_USERSPACE_PROBE)
        return define_uprobe(instance, rule, &location, identity, events);
    return define_kprobes(instance, rule, &location, identity, events);
}

uint64_t probes_missed(const struct tracefs_instance *instance)
{
    AUTO_FREE char *profile = tracefs_read(instance->root, "kprobe_profile");
    uint64_t total = 0, missed;

    FOR_EACH_LINE(line, profile)
    {
        if (strstr(line, instance->name) && sscanf(line, "%*s %*s %" SCNu64, &missed) == 1)
            total += missed;
    }
    return total;
}
