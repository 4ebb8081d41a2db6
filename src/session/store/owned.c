/*
 * A folder store that root works on as another user, so that the kernel allows it only what it
 * would allow that user, whatever links they have put in the way.
 */
#include "session/store/store.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdbool.h>
#include <sys/syscall.h>

/* libc's wrappers would change the identity of every thread. */
#ifdef SYS_setresuid32
#define ID_SYSCALL(name, ...) syscall(SYS_##name##32, __VA_ARGS__)
#else
#define ID_SYSCALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

struct user_identity {
    uid_t user;
    gid_t group;
    gid_t *groups;
    int group_count;
};

struct owned_store {
    struct store store;
    struct store *folder;
    struct user_identity owner, root;
};

/* The real and saved ids stay root's, so the user cannot signal the thread or trace it. */
static bool take_identity(const struct user_identity *identity)
{
    return ID_SYSCALL(setresuid, -1, 0, -1) == 0 &&
           ID_SYSCALL(setgroups, identity->group_count, identity->groups) == 0 &&
           ID_SYSCALL(setresgid, -1, identity->group, -1) == 0 &&
           ID_SYSCALL(setresuid, -1, identity->user, -1) == 0;
}

static struct error *become_owner(const struct owned_store *owned)
{
    if (take_identity(&owned->owner))
        return NULL;
    return error_system(errno, "Cannot write as user %u", owned->owner.user);
}

/* `call` gives an error or NULL, and may use `folder`. */
#define AS_OWNER(whose, call)                                          \
    ({                                                                 \
        struct owned_store *owned_ = (struct owned_store *)(whose);    \
        __attribute__((unused)) struct store *folder = owned_->folder; \
        struct error *error_ = become_owner(owned_) ?: (call);         \
        if (!take_identity(&owned_->root) && geteuid() != 0)           \
            abort();                                                   \
        error_;                                                        \
    })

static struct error *owned_append(struct store *store, const char *path, uint64_t offset,
                                  const struct iovec *parts, int part_count)
{
    return AS_OWNER(store, folder->kind->append(folder, path, offset, parts, part_count));
}

static struct error *measure(struct store *folder, const char *path, uint64_t *size)
{
    *size = folder->kind->size(folder, path);
    return NULL;
}

static uint64_t owned_size(struct store *store, const char *path)
{
    uint64_t size = 0;

    error_free(AS_OWNER(store, measure(folder, path, &size)));
    return size;
}

static struct error *owned_truncate(struct store *store, const char *path, uint64_t size)
{
    return AS_OWNER(store, folder->kind->truncate(folder, path, size));
}

static struct error *owned_remove(struct store *store, const char *path)
{
    return AS_OWNER(store, folder->kind->remove(folder, path));
}

static struct error *owned_move(struct store *store, const char *from, const char *to)
{
    return AS_OWNER(store, folder->kind->move(folder, from, to));
}

static struct error *owned_claim(struct store *store, const char *path)
{
    return AS_OWNER(store, folder->kind->claim(folder, path));
}

static void owned_close(struct store *store)
{
    struct owned_store *owned = (struct owned_store *)store;

    if (owned->folder)
        store_close(owned->folder);
    free(owned->owner.groups);
    free(owned->root.groups);
    free(owned);
}

/* With the groups that a login would have, or none for a user whom the system does not list. */
static struct user_identity identity_of(uid_t user, gid_t group)
{
    AUTO_FREE gid_t *groups = allocate(NGROUPS_MAX, sizeof *groups);
    struct passwd found, *entry;
    char strings[16384];
    int count = NGROUPS_MAX;

    getpwuid_r(user, &found, strings, sizeof strings, &entry);
    if (user == 0)
        count = getgroups(NGROUPS_MAX, groups);
    else if (!entry || getgrouplist(entry->pw_name, group, groups, &count) < 0)
        count = 0;
    return (struct user_identity){user, group, copy_bytes(groups, count * sizeof *groups), count};
}

struct error *owned_store_open(const char *root, uid_t user, gid_t group, struct store **store)
{
    static const struct store_kind kind = {
        .append = owned_append,
        .size = owned_size,
        .truncate = owned_truncate,
        .remove = owned_remove,
        .move = owned_move,
        .claim = owned_claim,
        .close = owned_close,
    };
    struct owned_store *owned = NEW(struct owned_store);
    AUTO(store_close) struct store *opened = &owned->store;

    *owned =
        (struct owned_store){{&kind}, NULL, identity_of(user, group), identity_of(0, getegid())};
    TRY(AS_OWNER(opened, folder_store_open(root, &owned->folder)));
    *store = TAKE(opened);
    return NULL;
}
