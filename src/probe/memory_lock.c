/*
 * mlockall() counts every mapping against `ulimit -l` and allocates every page, and buffers are
 * large and mostly untouched. So the library stands in front of it, and locks the program alone.
 */
#include "probe/attachment.h"
#include "probe/process.h"
#include "probe/thread.h"
#include "probe/thread_names.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

struct range {
    uintptr_t start, end;
};

struct mapping_walk {
    struct range private_parts[2]; /* the library's data and the binding, in order of address */
    void (*visit)(struct mapping_walk *survey, struct range range, bool is_ours);
    int flags;
    uint64_t program_size;
};

static struct range whole_pages_in(const void *start, const void *end)
{
    const uintptr_t mask = getauxval(AT_PAGESZ) - 1;

    return (struct range){((uintptr_t)start + mask) & ~mask, (uintptr_t)end & ~mask};
}

static void find_private_parts(struct mapping_walk *survey)
{
    struct presence *const presence = thread_presence();
    const uint32_t depth = thread_enter(presence);
    const struct binding *binding = LOAD(&process.binding, SEQ_CST);
    const struct range plans = whole_pages_in(binding, (const char *)binding + binding->size);
    /* Linked into the program, the library has no data that is only its own. */
    const bool is_apart =
        getauxval(AT_PHDR) - (uintptr_t)__ehdr_start >= (size_t)(_end - __ehdr_start);
    const struct range data = is_apart ? whole_pages_in(__bss_start, _end) : (struct range){0};

    thread_leave(presence, depth);
    survey->private_parts[data.start > plans.start] = data;
    survey->private_parts[data.start <= plans.start] = plans;
}

/* The kernel joins neighbouring private mappings, so one may be partly ours. */
static void visit_mapping(struct mapping_walk *survey, struct range mapping)
{
    /* The page of old system calls is listed, but lies outside the address space. */
    if (sizeof(uintptr_t) == 8 && (intptr_t)mapping.start < 0)
        return;
    if (mapping.start - (uintptr_t)process.registry < sizeof *process.registry ||
        attachment_holds(mapping.start) || thread_names_hold(mapping.start)) {
        survey->visit(survey, mapping, true);
        return;
    }
    for (const struct range *part = survey->private_parts; part < survey->private_parts + 2;
         part++) {
        const uintptr_t start = part->start > mapping.start ? part->start : mapping.start;
        const uintptr_t end = part->end < mapping.end ? part->end : mapping.end;

        if (start >= end)
            continue;
        survey->visit(survey, (struct range){mapping.start, start}, false);
        survey->visit(survey, (struct range){start, end}, true);
        mapping.start = end;
    }
    survey->visit(survey, mapping, false);
}

/* Each line begins with two addresses in hexadecimal. False if /proc is out of reach. */
static bool for_each_mapping(struct mapping_walk *survey)
{
    const int file =
        (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    uintptr_t addresses[2] = {0};
    size_t column = 0;
    char text[1024];

    for (long size; file >= 0 && (size = syscall(SYS_read, file, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == '\n') {
                visit_mapping(survey, (struct range){addresses[0], addresses[1]});
                addresses[0] = addresses[1] = column = 0;
            } else if (*at == '-' || *at == ' ') {
                column++;
            } else if (column < 2) {
                addresses[column] =
                    addresses[column] << 4 | (*at <= '9' ? *at - '0' : *at - 'a' + 10);
            }
        }
    }
    return file >= 0 && syscall(SYS_close, file) == 0;
}

static void measure(struct mapping_walk *survey, struct range range, bool is_ours)
{
    survey->program_size += is_ours ? 0 : range.end - range.start;
}

/* Like mlockall(), this passes over what can't be locked. */
static void lock(struct mapping_walk *survey, struct range range, bool is_ours)
{
    if (!is_ours)
        syscall(SYS_mlock2, range.start, range.end - range.start,
                survey->flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
    else if (!(syscall_ban.reasons & BAN_REAL_TIME))
        syscall(SYS_munlock, range.start, range.end - range.start);
}

static bool is_within_limit(uint64_t size)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && size <= limit.rlim_cur;
}

__attribute__((weak)) SILLAGE_API int mlockall(int flags)
{
    const int saved = errno;
    struct mapping_walk survey = {.visit = measure, .flags = flags};

    if (!(flags & MCL_CURRENT) || !process.registry || syscall_ban.reasons & BAN_SANDBOX)
        return (int)syscall(SYS_mlockall, flags);
    find_private_parts(&survey);
    if (!for_each_mapping(&survey)) {
        errno = saved;
        return (int)syscall(SYS_mlockall, flags);
    }

    /* The kernel judges the flags and the privilege. Only its verdict on the size is overruled. */
    if (syscall(SYS_mlockall, flags | MCL_ONFAULT) != 0 &&
        (errno != ENOMEM || !is_within_limit(survey.program_size)))
        return -1;
    if (flags & MCL_FUTURE)
        syscall(SYS_mlockall, flags & ~MCL_CURRENT);
    survey.visit = lock;
    for_each_mapping(&survey);
    errno = saved;
    return 0;
}
