/* Any call of a store may hang, so a daemon's sessions make all of them through this one. */
#include "session/engine/worker.h"

struct watched_store {
    struct store store;
    struct store_kind kind; /* has the optional calls that the inner store has */
    struct store *inner;
    char *root;
    struct session_worker *worker;
};

#define FORWARD(store, what, below, member, ...)                                     \
    ({                                                                               \
        const struct watched_store *watched_ = (struct watched_store *)(store);      \
        WATCHED_CALL(watched_->worker, what, watched_->root, below,                  \
                     watched_->inner->kind->member(watched_->inner, ##__VA_ARGS__)); \
    })

static struct error *watched_append(struct store *store, const char *path, uint64_t offset,
                                    const struct iovec *parts, int part_count)
{
    return FORWARD(store, "write", path, append, path, offset, parts, part_count);
}

static uint64_t watched_size(struct store *store, const char *path)
{
    return FORWARD(store, "look for", path, size, path);
}

static struct error *watched_truncate(struct store *store, const char *path, uint64_t size)
{
    return FORWARD(store, "cut back", path, truncate, path, size);
}

static struct error *watched_remove(struct store *store, const char *path)
{
    return FORWARD(store, "remove", path, remove, path);
}

static struct error *watched_move(struct store *store, const char *from, const char *to)
{
    return FORWARD(store, "move", from, move, from, to);
}

static struct error *watched_claim(struct store *store, const char *path)
{
    return FORWARD(store, "make", path, claim, path);
}

static void watched_idle(struct store *store, const char *path, uint64_t time)
{
    FORWARD(store, "write to", NULL, idle, path, time);
}

static struct error *watched_settle(struct store *store)
{
    return FORWARD(store, "deliver its trace to", NULL, settle);
}

static struct error *watched_problem(struct store *store)
{
    struct store *inner = ((struct watched_store *)store)->inner;

    return inner->kind->problem(inner);
}

static struct error *watched_check_clear(struct store *store)
{
    struct store *inner = ((struct watched_store *)store)->inner;

    return inner->kind->check_clear(inner);
}

static void watched_finish(struct store *store)
{
    FORWARD(store, "end its trace at", NULL, finish);
}

static void watched_close(struct store *store)
{
    FORWARD(store, "close", NULL, close);
    free(((struct watched_store *)store)->root);
    free(store);
}

struct store *watched_store_new(struct store *inner, const char *root,
                                struct session_worker *worker)
{
    struct watched_store *watched = NEW(struct watched_store);
    const struct store_kind *has = inner->kind;

    watched->kind = (struct store_kind){
        .append = watched_append,
        .size = watched_size,
        .truncate = watched_truncate,
        .remove = watched_remove,
        .move = watched_move,
        .claim = has->claim ? watched_claim : NULL,
        .idle = has->idle ? watched_idle : NULL,
        .settle = has->settle ? watched_settle : NULL,
        .problem = has->problem ? watched_problem : NULL,
        .check_clear = has->check_clear ? watched_check_clear : NULL,
        .finish = has->finish ? watched_finish : NULL,
        .close = watched_close,
    };
    watched->store.kind = &watched->kind;
    watched->inner = inner;
    watched->root = copy_string(root);
    watched->worker = worker;
    return &watched->store;
}
