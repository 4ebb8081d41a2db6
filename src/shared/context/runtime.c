#include "shared/context/runtime.h"

#include "base/glob.h"
#include "shared/context/application.h"
#include "shared/context/counter.h"
#include "shared/ring/plug_ins.h"
#include "shared/stack_table.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BIT(kind) (UINT32_C(1) << (kind))

#define CACHED(name_, sign, member)                               \
    {                                                             \
        {.name = name_,                                           \
         .type = SILLAGE_TYPE_##sign,                             \
         .size = sizeof(((struct context_cache *)NULL)->member)}, \
            offsetof(struct context_cache, member)                \
    }
#define HEXADECIMAL(name_)                                                                        \
    {                                                                                             \
        {.name = name_, .type = SILLAGE_TYPE_UNSIGNED, .size = 8, .flags = SILLAGE_FIELD_HEX}, -1 \
    }
#define NAMESPACE(kind, name) [kind] = CACHED(name, UNSIGNED, namespaces[kind - CONTEXT_CGROUP_NS])

const struct context_type context_types[CONTEXT_KIND_END] = {
    [CONTEXT_VPID] = CACHED("vpid", SIGNED, vpid),
    [CONTEXT_VTID] = CACHED("vtid", SIGNED, vtid),
    [CONTEXT_PROCNAME] = {{.name = "procname",
                           .type = SILLAGE_TYPE_SIGNED,
                           .size = 1,
                           .shape = SILLAGE_SHAPE_ARRAY,
                           .flags = SILLAGE_FIELD_TEXT,
                           .count = sizeof(((struct context_cache *)NULL)->procname)},
                          offsetof(struct context_cache, procname)},
    [CONTEXT_PTHREAD_ID] = CACHED("pthread_id", UNSIGNED, pthread_id),
    [CONTEXT_VUID] = CACHED("vuid", UNSIGNED, uids[0]),
    [CONTEXT_VEUID] = CACHED("veuid", UNSIGNED, uids[1]),
    [CONTEXT_VSUID] = CACHED("vsuid", UNSIGNED, uids[2]),
    [CONTEXT_VGID] = CACHED("vgid", UNSIGNED, gids[0]),
    [CONTEXT_VEGID] = CACHED("vegid", UNSIGNED, gids[1]),
    [CONTEXT_VSGID] = CACHED("vsgid", UNSIGNED, gids[2]),
    NAMESPACE(CONTEXT_CGROUP_NS, "cgroup_ns"),
    NAMESPACE(CONTEXT_IPC_NS, "ipc_ns"),
    NAMESPACE(CONTEXT_MNT_NS, "mnt_ns"),
    NAMESPACE(CONTEXT_NET_NS, "net_ns"),
    NAMESPACE(CONTEXT_PID_NS, "pid_ns"),
    NAMESPACE(CONTEXT_TIME_NS, "time_ns"),
    NAMESPACE(CONTEXT_USER_NS, "user_ns"),
    NAMESPACE(CONTEXT_UTS_NS, "uts_ns"),
    [CONTEXT_IP] = HEXADECIMAL("ip"),
    [CONTEXT_CPU_ID] = {{.name = "cpu_id", .type = SILLAGE_TYPE_SIGNED, .size = 4}, -1},
    [CONTEXT_PERF] = {{.type = SILLAGE_TYPE_UNSIGNED, .size = 8}, -1},
    [CONTEXT_APPLICATION] = {{.type = SILLAGE_TYPE_STRING}, -1},
    [CONTEXT_STACK] = HEXADECIMAL(STACK_FIELD),
    [CONTEXT_ACQUIRING_STACK] = HEXADECIMAL(ACQUIRING_STACK_FIELD),
};

bool context_spec_valid(const struct context_spec *spec)
{
    if (spec->kind == CONTEXT_PERF)
        return counter_type_valid(spec->perf_type);
    if (spec->kind == CONTEXT_APPLICATION)
        return spec->perf_config;
    return spec->kind && spec->kind < CONTEXT_KIND_END && !spec->perf_type && !spec->perf_config;
}

size_t context_size(const struct context_spec *spec)
{
    const struct sillage_field *field = &context_types[spec->kind].field;

    return spec->kind == CONTEXT_APPLICATION ? APP_NUMBER_SIZE : field->size * (field->count ?: 1);
}

int context_cache_offset(const struct context_spec *spec)
{
    return context_types[spec->kind].cache_offset;
}

uint32_t context_cache_bit(const struct context_spec *spec)
{
    return context_cache_offset(spec) < 0 ? 0 : BIT(spec->kind);
}

bool event_acquires(const char *name)
{
    const size_t length = strlen(name);

    if (glob_matches("lttng_ust_pthread:*", name, length))
        return glob_matches("*_req", name, length) || glob_matches("*_trylock", name, length);
    return strcmp(name, "lttng_ust_libc:free") != 0;
}

/* Zero where /proc is out of reach or the kernel has no such namespace, as in LTTng. */
static uint64_t namespace_inode(const char *context_name)
{
    char path[32] = "/proc/thread-self/ns/";
    struct stat status;

    char *end = path + strlen(path);
    while (*context_name != '_')
        *end++ = *context_name++;
    return stat(path, &status) ? 0 : status.st_ino;
}

uint64_t context_pid_namespace(void)
{
    return namespace_inode("pid_ns");
}

/* A signal handler may run this again midway. It stores the same bytes, so both are right. */
void context_refresh(struct context_cache *cache, uint32_t bits)
{
    const uint32_t uids = BIT(CONTEXT_VUID) | BIT(CONTEXT_VEUID) | BIT(CONTEXT_VSUID);
    const uint32_t gids = BIT(CONTEXT_VGID) | BIT(CONTEXT_VEGID) | BIT(CONTEXT_VSGID);

    bits &= ~cache->valid;
    if (bits & BIT(CONTEXT_VPID))
        cache->vpid = getpid();
    if (bits & BIT(CONTEXT_VTID))
        cache->vtid = syscall(SYS_gettid);
    if (bits & BIT(CONTEXT_PROCNAME))
        prctl(PR_GET_NAME, cache->procname, 0, 0, 0);
    if (bits & BIT(CONTEXT_PTHREAD_ID))
        cache->pthread_id = (uintptr_t)pthread_self();
    if (bits & uids)
        getresuid(&cache->uids[0], &cache->uids[1], &cache->uids[2]);
    if (bits & gids)
        getresgid(&cache->gids[0], &cache->gids[1], &cache->gids[2]);
    for (int kind = CONTEXT_CGROUP_NS; kind <= CONTEXT_UTS_NS; kind++)
        if (bits & BIT(kind))
            cache->namespaces[kind - CONTEXT_CGROUP_NS] =
                namespace_inode(context_types[kind].field.name);
    __atomic_signal_fence(__ATOMIC_RELEASE);
    cache->valid |= bits;
}

bool context_read(const struct context_spec *spec, struct context_cache *cache, const void *caller,
                  void *out)
{
    if (context_cache_bit(spec)) {
        context_refresh(cache, context_cache_bit(spec));
        memcpy(out, (char *)cache + context_cache_offset(spec), context_size(spec));
        return true;
    }
    if (spec->kind == CONTEXT_CPU_ID) {
        memcpy(out, &(int32_t){current_cpu()}, sizeof(int32_t));
        return true;
    }

    const uint64_t value = spec->kind == CONTEXT_IP ? (uintptr_t)caller : counter_read(spec, cache);
    memcpy(out, &value, sizeof value);
    return value != CONTEXT_COUNTER_FAILED;
}

int32_t context_thread_id(void)
{
    clockid_t clock = 0;

    /* The kernel defines a thread's clock as the complement of its id, above three flag bits. */
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3);
}

void context_inherit(struct context_cache *cache, const struct context_cache *model)
{
    struct context_cache own = *model;

    own.vtid = context_thread_id();
    own.pthread_id = (uintptr_t)pthread_self();
    for (struct context_spec spec = {.kind = CONTEXT_VPID}; spec.kind < CONTEXT_KIND_END;
         spec.kind++) {
        const int offset = context_cache_offset(&spec);

        if (context_cache_bit(&spec) & ~cache->valid)
            memcpy((char *)cache + offset, (char *)&own + offset, context_size(&spec));
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    cache->valid = UINT32_MAX;
}

void context_expire(struct context_cache *cache)
{
    cache->valid &= CONTEXT_LASTING_BITS;
}

void context_after_fork(struct context_cache *cache)
{
    cache->valid = 0;
    memset(cache->counters, 0, sizeof cache->counters);
}
