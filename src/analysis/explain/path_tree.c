/* Adds up the paths of a subject's moments, and beside them those of its typical instances. */
#include "analysis/explain/path.h"
#include "analysis/locks/lock_usage.h"
#include "base/hash.h"
#include "base/starts_with.h"

enum {
    MOST_PATH_NODES = 100000
};

struct path_builder {
    struct path_tree *tree;
    struct analysis *analysis;
    struct map nodes;       /* by parent and step */
    struct map named_locks; /* to 1 if it has only an address, or else 2 */
    struct path_of_moment path;
};

/* Each request may have a lock of its own, so those with no name are told apart by their use. */
static uint64_t identity_of_lock(struct path_builder *builder, const struct piece *wait)
{
    const uint64_t lock = (uintptr_t)wait->lock;

    if (!map_get(&builder->named_locks, lock)) {
        AUTO_FREE char *name = lock_name(builder->analysis, wait->lock, wait->begin);

        map_set(&builder->named_locks, lock, starts_with(name, "0x") ? 1 : 2);
    }
    return map_get(&builder->named_locks, lock) == 2
               ? lock
               : hash_pair(wait->lock->kind, (uintptr_t)wait->activity);
}

/* A typical instance may have had any thread of a pool, so most steps do not depend on theirs. */
static uint64_t identity_of(struct path_builder *builder, const struct path_step *step)
{
    switch (step->kind) {
    case PATH_LOCK:
        return identity_of_lock(builder, step->piece);
    case PATH_INTERRUPT:
        return step->piece->wake_source;
    case PATH_RIVAL:
        return hash_bytes(step->thread->name, strlen(step->thread->name));
    default:
        return (uintptr_t)step->activity;
    }
}

static struct path_node *add_node(struct path_tree *tree, struct path_node *parent)
{
    struct path_node *node = NEW(struct path_node);

    node->parent = parent;
    node->latest_begin = INT64_MIN;
    node->index = tree->nodes.count;
    *VECTOR_ADD(&tree->nodes) = node;
    if (parent)
        *VECTOR_ADD(&parent->children) = node;
    return node;
}

/* The path may come back to a piece that it had left. */
static bool is_new(struct path_node *node, const struct path_step *step)
{
    if (!step->piece || step->piece->begin <= node->latest_begin)
        return false;
    node->latest_begin = step->piece->begin;
    return true;
}

static void charge_subject(struct path_node *node, const struct path_step *step, uint64_t time)
{
    if (step->piece != node->latest_piece)
        node->latest_time = 0;
    node->latest_piece = step->piece;
    node->count += is_new(node, step);
    node->has_several_threads |= node->time && step->thread != node->step.thread;
    node->is_sampled = step->kind == PATH_SAMPLED || node->parent->is_sampled;
    node->time += time;
    node->latest_time += time;
    if (node->latest_time > node->longest_time) {
        node->longest_time = node->latest_time;
        node->step = *step;
    }
}

/* What only a typical instance did has no node. */
static void charge_path(struct path_builder *builder, uint64_t time, bool is_subject)
{
    struct path_tree *tree = builder->tree;
    struct path_node *node = tree->nodes.items[0];

    *(is_subject ? &node->time : &node->typical_time) += time;
    for (size_t i = 0; i < builder->path.count; i++) {
        const struct path_step *step = &builder->path.steps[i];
        const uint64_t key =
            hash_pair(map_pair(node->index, step->kind), identity_of(builder, step));
        struct path_node *parent = node;

        node = map_get_pointer(&builder->nodes, key);
        if (!node && (!is_subject || tree->nodes.count == MOST_PATH_NODES))
            return;
        if (!node)
            map_set_pointer(&builder->nodes, key, node = add_node(tree, parent));
        if (is_subject) {
            charge_subject(node, step, time);
        } else {
            node->typical_time += time;
            node->typical_count += is_new(node, step);
        }
    }
}

static void add_excerpt(struct path_builder *builder, const struct excerpt *excerpt,
                        bool is_subject)
{
    VECTOR_FOR_EACH(node, &builder->tree->nodes)
        (*node)->latest_begin = INT64_MIN;
    for (int64_t time = excerpt->mark->begin, next; time < excerpt->mark->end; time = next) {
        struct excerpt_moment moment = {excerpt, time, excerpt->mark->end};

        path_follow(builder->analysis, &moment, &builder->path);
        next = excerpt_next_tick(excerpt, moment.until);
        if (builder->path.is_left_out)
            continue;
        charge_path(builder, next - time, is_subject);
        if (is_subject)
            builder->tree->blind_time[builder->path.blind_spot] += next - time;
    }
}

void path_tree_build(struct path_tree *tree, struct analysis *analysis,
                     const struct excerpt *excerpts, size_t typical_count)
{
    AUTO_FREE struct path_builder *builder = NEW(struct path_builder);

    builder->tree = tree;
    builder->analysis = analysis;
    add_node(tree, NULL);
    for (size_t i = 0; i <= typical_count; i++)
        add_excerpt(builder, &excerpts[i], i == 0);
    VECTOR_FOR_EACH(node, &tree->nodes) {
        (*node)->typical_time /= typical_count ?: 1;
        (*node)->typical_count /= (double)(typical_count ?: 1);
    }
    map_free(&builder->nodes);
    map_free(&builder->named_locks);
}

void path_tree_free(struct path_tree *tree)
{
    VECTOR_FOR_EACH(node, &tree->nodes) {
        VECTOR_FREE(&(*node)->children);
        free(*node);
    }
    VECTOR_FREE(&tree->nodes);
}
