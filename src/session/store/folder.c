#include "session/store/store.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum {
    /* However many threads write to a store. Each has its own, as a stuck one keeps them all. */
    MOST_OPEN_FILES = 16,
    DESCRIPTOR_RETRY_US = 1000,
    LEAST_RESERVED = 256 << 10,
};

struct folder_store {
    struct store store;
    char *root;
    sem_t open_files;
};

/* In all stores. Each holds a descriptor, which it gives back as it ends. */
static atomic_uint appends_under_way;

static char *full_path(const struct store *store, const char *path)
{
    return format_string("%s/%s", ((const struct folder_store *)store)->root, path);
}

struct error *make_folders(const char *path, mode_t mode)
{
    AUTO_FREE char *copy = format_string("%s/", path);

    for (char *slash = copy; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        if (faccessat(AT_FDCWD, copy, F_OK, AT_EACCESS) != 0 && mkdir(copy, mode) != 0 &&
            errno != EEXIST)
            return error_system(errno, "Cannot make the folder %s", copy);
        *slash = '/';
    }
    return NULL;
}

static struct error *make_parent(const char *path)
{
    AUTO_FREE char *parent = copy_bytes(path, strrchr(path, '/') - path);

    return make_folders(parent, 0770);
}

static int write_parts(int file, uint64_t offset, const struct iovec *parts, int part_count)
{
    ssize_t done = part_count > 0 ? pwritev(file, parts, part_count, (off_t)offset) : 0;

    if (done < 0)
        return errno;
    /* A short write gives no reason. Writing the rest either works or does. */
    for (int index = 0; index < part_count; offset += parts[index++].iov_len) {
        while ((size_t)done < parts[index].iov_len) {
            const ssize_t more = pwrite(file, (char *)parts[index].iov_base + done,
                                        parts[index].iov_len - done, (off_t)offset + done);

            if (more <= 0)
                return more ? errno : ENOSPC;
            done += more;
        }
        done -= (ssize_t)parts[index].iov_len;
    }
    return 0;
}

/*
 * ext4 otherwise accounts for each block as it is written, which is a third of a write's cost.
 * Other file systems gain nothing, and btrfs would stop compressing. If this fails, so will the
 * write.
 */
static void reserve_space(int file, uint64_t offset, const struct iovec *parts, int part_count)
{
    struct statfs system;
    size_t size = 0;

    for (int index = 0; index < part_count; index++)
        size += parts[index].iov_len;
    if (size >= LEAST_RESERVED && fstatfs(file, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC)
        fallocate(file, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

static struct error *append_to_file(const char *path, uint64_t offset, const struct iovec *parts,
                                    int part_count)
{
    const int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (offset ? 0 : O_CREAT);
    AUTO_CLOSE int file = open(path, flags, 0660);
    struct stat status;

    if (file < 0 && errno == ENOENT && !offset) {
        TRY(make_parent(path));
        file = open(path, flags, 0660);
    }
    if (file < 0 || fstat(file, &status) != 0)
        return error_system(errno, "Cannot write %s", path);
    if ((uint64_t)status.st_size != offset)
        return error_remedy(error_new("Something else has changed %s", path),
                            "Give each session a folder of its own, and leave its files alone "
                            "until it is rotated or destroyed.");

    reserve_space(file, offset, parts, part_count);

    const int failure = write_parts(file, offset, parts, part_count);
    /* Readers take an empty `metadata` for a damaged trace. */
    if (failure && (offset ? ftruncate(file, (off_t)offset) : unlink(path)) != 0)
        return error_system(errno, "Cannot take a failed write back from %s", path);
    return failure ? error_system(failure, "Cannot write %s", path) : NULL;
}

static struct error *folder_append(struct store *store, const char *path, uint64_t offset,
                                   const struct iovec *parts, int part_count)
{
    sem_t *open_files = &((struct folder_store *)store)->open_files;
    AUTO_FREE char *full = full_path(store, path);

    while (sem_wait(open_files) != 0) {
    }

    struct error *error;
    /* With a low `ulimit -n`, stores take turns rather than lose packets. */
    for (;; error_free(error), usleep(DESCRIPTOR_RETRY_US)) {
        const bool had_company = appends_under_way++;

        error = append_to_file(full, offset, parts, part_count);
        if ((!--appends_under_way && !had_company) || !error || error->number != EMFILE)
            break;
    }
    sem_post(open_files);
    return error;
}

static uint64_t folder_size(struct store *store, const char *path)
{
    AUTO_FREE char *full = full_path(store, path);
    struct stat status;

    if (lstat(full, &status) != 0)
        return 0;
    /* Some file systems give every folder a size of zero. */
    return S_ISDIR(status.st_mode) ? 1 : (uint64_t)status.st_size;
}

static struct error *folder_truncate(struct store *store, const char *path, uint64_t size)
{
    AUTO_FREE char *full = full_path(store, path);
    AUTO_CLOSE int file = open(full, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (file < 0 ? errno != ENOENT : ftruncate(file, (off_t)size) != 0)
        return error_system(errno, "Cannot cut %s back", full);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

struct error *remove_tree(const char *path)
{
    if (nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        return error_system(errno, "Cannot remove %s", path);
    return NULL;
}

static struct error *folder_remove(struct store *store, const char *path)
{
    AUTO_FREE char *full = full_path(store, path);

    return remove_tree(full);
}

static struct error *folder_move(struct store *store, const char *from, const char *to)
{
    AUTO_FREE char *source = full_path(store, from);
    AUTO_FREE char *target = full_path(store, to);

    /* First, so that a rotated chunk has its folder although nothing was recorded in it. */
    TRY(make_parent(target));
    if (faccessat(AT_FDCWD, source, F_OK, AT_EACCESS) != 0 && errno == ENOENT)
        return NULL;
    return rename(source, target) ? error_system(errno, "Cannot move %s to %s", source, target)
                                  : NULL;
}

static struct error *folder_claim(struct store *store, const char *path)
{
    AUTO_FREE char *full = full_path(store, path);

    TRY(make_parent(full));
    return mkdir(full, 0770) ? error_system(errno, "Cannot make the folder %s", full) : NULL;
}

static void folder_close(struct store *store)
{
    sem_destroy(&((struct folder_store *)store)->open_files);
    free(((struct folder_store *)store)->root);
    free(store);
}

struct error *folder_store_open(const char *root, struct store **store)
{
    static const struct store_kind kind = {
        .append = folder_append,
        .size = folder_size,
        .truncate = folder_truncate,
        .remove = folder_remove,
        .move = folder_move,
        .claim = folder_claim,
        .close = folder_close,
    };

    TRY(make_folders(root, 0770));

    struct folder_store *folder = NEW(struct folder_store);
    *folder = (struct folder_store){.store = {&kind}, .root = copy_string(root)};
    sem_init(&folder->open_files, 0, MOST_OPEN_FILES);
    *store = &folder->store;
    return NULL;
}
