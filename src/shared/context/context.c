#include "shared/context/context.h"

#include "base/list.h"
#include "base/nearest.h"
#include "base/starts_with.h"
#include "shared/context/application.h"
#include "shared/context/counter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#define PERF_PREFIX "perf:thread:"
#define RAW_PREFIX PERF_PREFIX "raw:"

#define HARDWARE(name, event)                                       \
    {                                                               \
        PERF_PREFIX name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event \
    }
#define SOFTWARE(name, event)                                       \
    {                                                               \
        PERF_PREFIX name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event \
    }
#define CACHE(name, cache, operation, result)                                       \
    {                                                                               \
        PERF_PREFIX name, PERF_TYPE_HW_CACHE,                                       \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16                           \
    }
#define CACHE_LOADS(name, cache) \
    CACHE(name "-loads", cache, READ, ACCESS), CACHE(name "-load-misses", cache, READ, MISS)
#define CACHE_ALL(name, cache)                                             \
    CACHE_LOADS(name, cache), CACHE(name "-stores", cache, WRITE, ACCESS), \
        CACHE(name "-store-misses", cache, WRITE, MISS),                   \
        CACHE(name "-prefetches", cache, PREFETCH, ACCESS),                \
        CACHE(name "-prefetch-misses", cache, PREFETCH, MISS)

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} named_counters[] = {
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("idle-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    CACHE_ALL("L1-dcache", L1D),
    CACHE_ALL("L1-icache", L1I),
    CACHE_ALL("LLC", LL),
    CACHE_ALL("dTLB", DTLB),
    CACHE_LOADS("iTLB", ITLB),
    CACHE_LOADS("branch", BPU),
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("task-clock", TASK_CLOCK),
    SOFTWARE("page-fault", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
};

/* NULL for a perf counter. LTTng writes a stack's with a dash, which a field's name can't have. */
static const char *name_of_kind(uint32_t kind)
{
    return kind == CONTEXT_STACK             ? STACK_CONTEXT
           : kind == CONTEXT_ACQUIRING_STACK ? ACQUIRING_STACK_CONTEXT
                                             : context_types[kind].field.name;
}

bool contexts_have_stack(const string_vector *names)
{
    return strings_contain(names, STACK_CONTEXT) || strings_contain(names, ACQUIRING_STACK_CONTEXT);
}

void context_list(string_vector *names)
{
    for (int kind = CONTEXT_VPID; kind < CONTEXT_KIND_END; kind++)
        if (name_of_kind(kind))
            *VECTOR_ADD(names) = copy_string(name_of_kind(kind));
    for (size_t index = 0; index < COUNT_OF(named_counters); index++)
        *VECTOR_ADD(names) = copy_string(named_counters[index].name);
}

static struct error *parse_raw_counter(const char *name, struct context_spec *spec)
{
    const char *code = name + strlen(RAW_PREFIX);
    const size_t digits = *code == 'r' ? strspn(code + 1, "0123456789abcdefABCDEF") : 0;

    if (!digits || digits > 16 || code[1 + digits] != ':' || !code[2 + digits] ||
        strlen(name) > SILLAGE_MAX_NAME)
        return error_remedy(error_new("Malformed raw perf counter `%s`", name),
                            "Write it as " RAW_PREFIX "rN:NAME, where N is the event's code in "
                            "hexadecimal, in at most %d characters.",
                            SILLAGE_MAX_NAME);
    *spec = (struct context_spec){CONTEXT_PERF, PERF_TYPE_RAW, strtoull(code + 1, NULL, 16)};
    return NULL;
}

static struct error *parse_application(const char *name, struct context_spec *spec)
{
    *spec = (struct context_spec){.kind = CONTEXT_APPLICATION};
    if (strlen(name) <= SILLAGE_MAX_NAME &&
        fnmatch("$app.+([[:alnum:]_.]):+([[:alnum:]_])", name, FNM_EXTMATCH) == 0)
        return NULL;
    return error_remedy(error_new("Malformed application context `%s`", name),
                        "Write it as '$app.PROVIDER:NAME', in at most %d characters.",
                        SILLAGE_MAX_NAME);
}

static struct error *unknown_context(const char *name)
{
    struct error *error = error_new("No user-space context is called `%s`", name);
    AUTO_STRINGS string_vector names = {0};
    struct nearest nearest = {.typed = name};

    if (starts_with(name, "perf:cpu:"))
        return error_remedy(error, "User-space events count by thread: use " PERF_PREFIX "%s.",
                            name + strlen("perf:cpu:"));
    context_list(&names);
    VECTOR_FOR_EACH(known, &names) {
        if (**known == 'v' && !strcmp(*known + 1, name))
            return error_remedy(error, "That one is the kernel's. Use `%s`.", *known);
        nearest_offer(&nearest, *known);
    }
    if (nearest.best)
        return error_remedy(error, "Did you mean `%s`?", nearest.best);
    return error_remedy(error, "`sillage add-context --list` shows the names.");
}

struct error *context_parse(const char *name, struct context_spec *spec)
{
    for (uint32_t kind = CONTEXT_VPID; kind < CONTEXT_KIND_END; kind++) {
        if (name_of_kind(kind) && !strcmp(name, name_of_kind(kind))) {
            *spec = (struct context_spec){.kind = kind};
            return NULL;
        }
    }
    for (size_t index = 0; index < COUNT_OF(named_counters); index++) {
        if (!strcmp(name, named_counters[index].name)) {
            *spec = (struct context_spec){CONTEXT_PERF, named_counters[index].type,
                                          named_counters[index].config};
            return NULL;
        }
    }
    if (starts_with(name, APP_CONTEXT_PREFIX))
        return parse_application(name, spec);
    return starts_with(name, RAW_PREFIX) ? parse_raw_counter(name, spec) : unknown_context(name);
}

static struct error *counter_refused(const char *name, int number)
{
    struct error *error;

    switch (number) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        error = error_new("This machine has no perf counter `%s`", name);
        error->number = number;
        return error_remedy(error,
                            "Its processor lacks the event, or it is a virtual machine that "
                            "hides the hardware counters. Software counters, such as " PERF_PREFIX
                            "task-clock, need no hardware.");
    case EACCES:
    case EPERM:
        return error_remedy(error_system(number, "Cannot open the perf counter `%s`", name),
                            "Lower kernel.perf_event_paranoid with sysctl (2 allows most counters, "
                            "1 all), or let the container call perf_event_open.");
    case ENOSYS:
        return error_remedy(error_system(number, "Cannot open the perf counter `%s`", name),
                            "Use a kernel built with CONFIG_PERF_EVENTS.");
    default:
        return error_system(number, "Cannot open the perf counter `%s`", name);
    }
}

struct error *context_check(const char *name)
{
    struct context_spec spec;

    TRY(context_parse(name, &spec));
    if (spec.kind != CONTEXT_PERF)
        return NULL;
    AUTO_CLOSE int descriptor = counter_open(&spec);
    return descriptor < 0 ? counter_refused(name, errno) : NULL;
}

char *context_identifier(const char *name)
{
    char *identifier = copy_string(name);

    for (char *letter = identifier; *letter; letter++)
        if (!isalnum((unsigned char)*letter))
            *letter = '_';
    return identifier;
}

void context_field(const char *name, struct sillage_field *field)
{
    struct context_spec spec = {.kind = CONTEXT_PERF};

    error_free(context_parse(name, &spec));
    *field = context_types[spec.kind].field;
    field->name = context_identifier(name);
}
