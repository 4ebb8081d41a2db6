#include "session/engine/ring_file.h"

#include "session/engine/first_ring_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Written under the engine's lock. A size of 0 marks a free place. */
static struct guarded_range {
    char *start;
    size_t size;
} guarded[4096];

static void replace_with_zeros(int number, siginfo_t *info, void *context)
{
    const int saved = errno;

    (void)context;
    for (size_t index = 0; index < COUNT_OF(guarded); index++) {
        const size_t size = LOAD(&guarded[index].size, ACQUIRE);
        char *const start = guarded[index].start;

        if ((uintptr_t)info->si_addr - (uintptr_t)start < size &&
            mmap(start, size, PROT_READ | PROT_WRITE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED) {
            errno = saved;
            return;
        }
    }
    signal(number, SIG_DFL);
    raise(number);
}

static struct guarded_range *find_range(const void *start)
{
    for (size_t index = 0; index < COUNT_OF(guarded); index++) {
        if (start ? guarded[index].size && guarded[index].start == start : !guarded[index].size)
            return &guarded[index];
    }
    return NULL;
}

char *ring_folder(const struct session *session)
{
    return format_string("%s/%s-%016" PRIx64, session->config->shm_path, session->config->name,
                         session->state.seed);
}

char *ring_file_path(const struct session *session, size_t index, const char *folder)
{
    return format_string("%s/%zu-%s.ring", folder, index,
                         session->config->channels.items[index].name);
}

/* With O_RDONLY the mapping is a private copy, which is how a crashed machine's files are read. */
static struct error *map_file(const char *folder, const char *path, int flags, uint64_t layout,
                              const struct ring_geometry *geometry, struct channel_buffer *buffer)
{
    struct stat status;

    if (flags & O_CREAT) {
        TRY(make_folders(folder, 0700));
        unlink(path);
    }

    AUTO_CLOSE int file = open(path,
                               flags | O_CLOEXEC | (flags == O_RDONLY ? 0 : O_NOFOLLOW) |
                                   (flags & O_CREAT ? O_EXCL : 0),
                               0600);
    if (file < 0)
        return error_system(errno, "Cannot open %s", path);

    /* A hole would be a SIGBUS in a traced program once the file system is full. */
    const int failure = flags & O_CREAT ? posix_fallocate(file, 0, (off_t)buffer->size) : 0;
    if (failure) {
        unlink(path);
        return error_system(failure, "Cannot allocate %s", path);
    }
    if (fstat(file, &status) != 0)
        return error_system(errno, "Cannot open %s", path);
    if (flags == O_RDONLY)
        buffer->user = status.st_uid;
    if (flags == O_RDONLY && !layout)
        return first_ring_file_map(file, path, status.st_size, geometry, &buffer->memory);
    if (layout != RING_FILE_LAYOUT)
        return error_remedy(error_new("%s was written by another release", path),
                            "Read it with `sillage crash`, of that release or a later one.");
    if ((uint64_t)status.st_size != buffer->size)
        return error_new("%s does not have the size of its channel's buffers", path);

    void *memory = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE,
                        flags == O_RDONLY ? MAP_PRIVATE | MAP_NORESERVE : MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return error_system(errno, "Cannot map %s", path);
    buffer->memory = memory;
    return NULL;
}

struct error *ring_file_open(const struct session *session, size_t index, const char *folder,
                             int flags, struct channel_buffer *buffer)
{
    AUTO_FREE char *path = ring_file_path(session, index, folder);
    const uint64_t layout = session->state.channels.items[index].file_layout;
    const struct ring_geometry geometry = channel_geometry(session, index);

    TRY(FILE_CALL("open", path, map_file(folder, path, flags, layout, &geometry, buffer)));

    struct guarded_range *range = find_range(NULL);
    if (!range) {
        munmap(buffer->memory, buffer->size);
        return error_new("No more than %zu channels can use --shm-path", COUNT_OF(guarded));
    }
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = replace_with_zeros, .sa_flags = SA_SIGINFO},
              NULL);
    range->start = (char *)buffer->memory;
    STORE(&range->size, buffer->size, RELEASE);
    buffer->file = TAKE(path);
    return NULL;
}

void ring_file_unmap(struct channel_buffer *buffer)
{
    STORE(&find_range(buffer->memory)->size, 0, RELEASE);
    munmap(buffer->memory, buffer->size);
}
