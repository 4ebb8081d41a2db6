#include "probe/attachment.h"

#include "probe/process.h"
#include "shared/ring/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* No more segments than this exist under the kernel's default limit. */
static struct attachment attachments[4096];

/* Only a buffer that this user made, for this user alone, may see its events. */
static struct channel_memory *attach_own(int id, size_t size, bool from_tracer)
{
    struct shmid_ds status;
    struct channel_memory *memory = id < 0 ? NULL : segment_attach(id, 0, &status);

    if (memory && (status.shm_segsz != size || (status.shm_perm.mode & 077) ||
                   (!from_tracer && status.shm_perm.cuid != geteuid()))) {
        segment_detach(memory);
        errno = EINVAL;
        return NULL;
    }
    return memory;
}

static struct channel_memory *map_file(const char *path, size_t size)
{
    /* Not libc's open and close, which are points of cancellation. */
    const int file = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

    if (file < 0)
        return NULL;

    void *memory = lseek(file, 0, SEEK_END) == (off_t)size
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : (errno = ENODATA, MAP_FAILED);
    syscall(SYS_close, file);
    return memory == MAP_FAILED ? NULL : memory;
}

void ring_doorbell(const struct rules *rules, int failure)
{
    struct shmid_ds status;
    struct bell *bell = segment_attach(rules->bell, 0, &status);

    if (!bell)
        return;
    if (status.shm_segsz == BELL_SIZE) {
        if (failure && geteuid() != rules->tracer_uid) {
            bell->failed_user = geteuid();
            STORE(&bell->failure, failure, RELEASE);
        }
        futex_ring(&bell->rings);
    }
    segment_detach(bell);
}

/*
 * As a service or a login ends, systemd's RemoveIPC removes the segments that its user or group
 * owns, perhaps before the tracer has found them. The maker keeps its access whoever the owner is.
 */
static void give_to_root(int id)
{
    shmctl(id, IPC_SET, &(struct shmid_ds){.shm_perm = {.uid = 0, .gid = 0, .mode = 0600}});
}

/* It must outlive this process until the tracer has drained it, so the tracer removes it. */
static struct channel_memory *create(const struct rules *rules, const struct rules_channel *channel,
                                     size_t size)
{
    struct channel_memory *memory = NULL;
    int id;

    if (!(channel->flags & CHANNEL_PER_PROCESS)) {
        id = segment_of_key(channel_key(channel->serial, geteuid()), size);
        memory = attach_own(id, size, false);
    }
    /* Also if another user has taken the key. */
    if (!memory)
        memory = segment_create(IPC_PRIVATE, size, 0600, true, &id);

    if (memory && !LOAD(&memory->channel, ACQUIRE)) {
        if (rules->tracer_uid == 0 && geteuid() != 0)
            give_to_root(id);
        memory->tracer = rules->tracer;
        memory->created = (int64_t)(clock_read(CLOCK_REALTIME) / 1000000000);
        prctl(PR_GET_NAME, memory->program);

        struct ring_set *set = channel_rings(memory, &channel->geometry, false).set;
        set->drain_life = rules->tracer_life;
        set->stall_limit_ns = channel->stall_limit_ns;
        STORE(&memory->channel, channel->serial, SEQ_CST);
    }

    const int failure = memory ? 0 : errno;
    ring_doorbell(rules, failure);
    errno = failure;
    return memory;
}

static void detach(const struct attachment *attachment)
{
    if (attachment->is_file)
        munmap(attachment->memory, attachment->size);
    else
        segment_detach(attachment->memory);
}

static bool map_buffer(const struct rules *rules, const struct rules_channel *channel,
                       struct attachment *attachment)
{
    const bool tries_tracers_buffer =
        (channel->segment >= 0 || channel->file) &&
        (attachment->user == rules->tracer_uid || (channel->flags & CHANNEL_OUTLASTS_USER));

    attachment->is_file = tries_tracers_buffer && channel->file;
    if (attachment->is_file)
        attachment->memory = map_file(rules_at(rules, channel->file), attachment->size);
    else if (tries_tracers_buffer)
        attachment->memory = attach_own(channel->segment, attachment->size, true);
    if (!attachment->memory && (!tries_tracers_buffer || errno == EACCES)) {
        attachment->is_file = false;
        attachment->memory = create(rules, channel, attachment->size);
    }

    if (attachment->memory && LOAD(&attachment->memory->channel, ACQUIRE) != channel->serial) {
        detach(attachment);
        errno = EIDRM;
        return false;
    }
    return attachment->memory;
}

static bool prefaults_all;

void attachments_read_environment(void)
{
    prefaults_all =
        strcmp(secure_getenv("LTTNG_UST_MAP_POPULATE_POLICY") ?: "", "cpu_possible") == 0;
}

void attachment_prefault(const struct attachment *attachment, const struct rules_channel *channel,
                         bool with_lanes)
{
    const struct ring_map map = channel_rings(attachment->memory, &channel->geometry, false);
    const uint32_t rings = with_lanes ? ring_count(&map.geometry) : ring_main_count(&map.geometry);

    prefault_pages(attachment->memory, ring_bytes(&map, rings, 0) - (char *)attachment->memory);
    if (map.geometry.stack_capacity)
        prefault_pages(channel_stacks(attachment->memory, &map.geometry).memory,
                       stack_table_size(map.geometry.stack_capacity));
}

bool attachment_holds(uintptr_t address)
{
    for (size_t index = 0; index < sizeof attachments / sizeof *attachments; index++) {
        if (address - (uintptr_t)attachments[index].memory < attachments[index].size &&
            LOAD(&attachments[index].references, RELAXED))
            return true;
    }
    return false;
}

struct attachment *attachment_open(const struct rules *rules, const struct rules_channel *channel)
{
    const uint64_t size = channel_memory_size(&channel->geometry);
    struct attachment opened = {1, process_epoch(), geteuid(), false, NULL, size};

    if (opened.size != size) {
        errno = ENOMEM;
        return NULL;
    }
    if (!map_buffer(rules, channel, &opened))
        return NULL;
    if (!*opened.memory->program)
        prctl(PR_GET_NAME, opened.memory->program);
    if (channel->flags & CHANNEL_PREFAULTS || prefaults_all)
        attachment_prefault(&opened, channel, false);

    for (size_t index = 0; index < sizeof attachments / sizeof *attachments; index++) {
        if (!LOAD(&attachments[index].references, RELAXED) &&
            CAS(&attachments[index].references, &(uint32_t){0}, 1, ACQUIRE, RELAXED)) {
            attachments[index] = opened;
            return &attachments[index];
        }
    }
    detach(&opened);
    errno = ENOSPC;
    return NULL;
}

struct attachment *attachment_reuse(struct attachment *attachment,
                                    const struct rules_channel *channel)
{
    if (!attachment ||
        (!(channel->flags & CHANNEL_OUTLASTS_USER) && attachment->user != geteuid()) ||
        ((channel->flags & CHANNEL_PER_PROCESS) && attachment->epoch != process_epoch()))
        return NULL;
    __atomic_add_fetch(&attachment->references, 1, __ATOMIC_RELAXED);
    return attachment;
}

void attachment_release(struct attachment *attachment)
{
    const struct attachment released = {
        .is_file = attachment->is_file, .memory = attachment->memory, .size = attachment->size};

    if (!__atomic_sub_fetch(&attachment->references, 1, __ATOMIC_ACQ_REL))
        detach(&released);
}
