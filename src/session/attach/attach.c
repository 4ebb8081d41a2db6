#include "session/attach/attach.h"

#include "base/map.h"
#include "session/attach/errand.h"
#include "session/attach/permission.h"
#include "session/attach/processor.h"
#include "session/attach/sandbox.h"
#include "shared/ring/clock.h"

#include <sys/file.h>

#define PATIENCE_NS UINT64_C(5000000000)

enum {
    /* For what only tidies up. */
    SHORT_PATIENCE_NS = 500000000,
    RETRY_US = 2000,
};

typedef struct error *attach_step(struct attached_process *process, void *argument);

/* The process may be starting, or an earlier recorder may be leaving it. */
static struct error *persist(attach_step *step, struct attached_process *process, void *argument)
{
    const uint64_t deadline = monotonic_now() + PATIENCE_NS;

    for (;; usleep(RETRY_US)) {
        struct error *error = step(process, argument);
        const char state = procfs_state(procfs_living_thread(process->image.pid));

        if (!error || error->code != IMAGE_MAY_SETTLE || monotonic_now() > deadline || !state ||
            state == 'Z')
            return error;
        error_free(error);
    }
}

/* A recorder's standby shares its lock, so the lock lasts until one of them has cleaned up. */
static struct error *open_alone(pid_t pid, struct image *image)
{
    const int failure = image_open(pid, image);

    if (failure)
        return permission_explain(pid, procfs_living_thread(pid), failure);
    if (flock(image->memory, LOCK_EX | LOCK_NB) == 0)
        return NULL;

    AUTO_FREE char *who = procfs_describe(pid);
    return error_code(error_remedy(error_new("Another `sillage record` is attached to %s", who),
                                   "Wait for it to end, or give one recording all the options."),
                      IMAGE_MAY_SETTLE);
}

static struct error *open_once(struct attached_process *process, void *unused)
{
    const pid_t pid = process->image.pid;

    (void)unused;
    loader_clear(&process->loader);
    if (process->image.memory < 0 || image_is_gone(&process->image) ||
        !image_vouches_for(&process->image, procfs_living_thread(pid))) {
        image_close(&process->image);

        struct error *error = open_alone(pid, &process->image);
        if (error) {
            image_close(&process->image);
            process->image.pid = pid;
            return error;
        }
    }
    image_reread_mappings(&process->image);
    if (image_is_gone(&process->image) || !process->image.mappings.count)
        return image_explain_loss(&process->image);
    return loader_read(&process->image, &process->loader);
}

struct error *attach_open(struct attached_process *process, pid_t pid)
{
    if (!processor_can_attach)
        return error_remedy(error_new("Libraries can be loaded into a running process only on "
                                      "x86-64 and arm64"),
                            "Start the program under `sillage record`.");
    if (!procfs_is_own())
        return error_remedy(error_new("/proc shows the processes of another PID namespace"),
                            "Mount one of this namespace's own.");
    *process = (struct attached_process){true, IMAGE_CLOSED, .follow_rules = 0};
    process->image.pid = pid;
    return persist(open_once, process, NULL);
}

static struct error *load_once(struct attached_process *process, void *argument)
{
    struct loading_order *order = argument;
    struct agent_request answer;

    TRY(open_once(process, NULL));
    TRY(sandbox_check(&process->image, &order->filters));
    TRY(loading_run(&process->image, &process->loader, order, &answer));
    process->follow_rules = (uintptr_t)answer.follow_rules;
    return rewrite_read(&process->image, (uintptr_t)answer.code, (uintptr_t)answer.slots,
                        &process->rewrite);
}

struct error *attach_load(struct attached_process *process, struct loading_order *order)
{
    order->patience_ns = PATIENCE_NS;
    return persist(load_once, process, order);
}

static void add_following(struct thread_errand *errand, void *process)
{
    errand_add_step(errand, ((struct attached_process *)process)->follow_rules, 0, 0, 0);
}

/* If this fails, the process does the same at its next event. */
static void follow_rules(struct attached_process *process)
{
    const struct errand_order order = {add_following, NULL, process, false, SHORT_PATIENCE_NS};
    AUTO_FREE struct thread_errand *errand = NEW(struct thread_errand);

    error_free(errand_run(&process->image, &process->loader, &order, errand));
}

static struct error *apply_once(struct attached_process *process, void *unused)
{
    (void)unused;
    return rewrite_apply(&process->image, &process->rewrite);
}

struct error *attach_apply(struct attached_process *process)
{
    /* The trace then knows the process's libraries before any address in them. */
    follow_rules(process);
    return persist(apply_once, process, NULL);
}

static struct error *undo_once(struct attached_process *process, void *image)
{
    return rewrite_is_in(image, &process->rewrite) ? rewrite_undo(image, &process->rewrite) : NULL;
}

static void undo_in_children(struct attached_process *process)
{
    pid_vector children = {0};

    procfs_list_descendants_of(process->image.pid, &children);
    VECTOR_FOR_EACH(child, &children) {
        struct image image;
        AUTO(error_free) struct error *error = open_alone(*child, &image);

        if (!error && image_vouches_for(&process->image, *child))
            error = undo_once(process, &image);
        image_close(&image);
    }
    VECTOR_FREE(&children);
}

struct error *attach_undo(struct attached_process *process)
{
    if (!process->is_open)
        return NULL;

    struct error *error = persist(undo_once, process, &process->image);
    if (process->rewrite.code.count || process->rewrite.slots.count)
        undo_in_children(process);
    rewrite_clear(&process->rewrite);
    return error;
}

void attach_release(struct attached_process *process)
{
    struct clearance_answer filters;

    if (!process->is_open)
        return;
    /* It may have entered a sandbox meanwhile. */
    if (process->follow_rules && !image_is_gone(&process->image)) {
        AUTO(error_free) struct error *refusal = sandbox_check(&process->image, &filters);

        if (!refusal)
            follow_rules(process);
    }
    process->follow_rules = 0;
    flock(process->image.memory, LOCK_UN);
}

void attach_close(struct attached_process *process)
{
    if (!process->is_open)
        return;
    rewrite_clear(&process->rewrite);
    loader_clear(&process->loader);
    flock(process->image.memory, LOCK_UN);
    image_close(&process->image);
    process->is_open = false;
}

char *attach_find_new_library(struct attached_process *process)
{
    struct loader now = {0};
    struct map known = {0};
    char *path = NULL;

    image_reread_mappings(&process->image);
    error_free(loader_read(&process->image, &now));
    VECTOR_FOR_EACH(object, &now.objects) {
        if (object->inode)
            map_set(&known, object->inode, true);
    }
    VECTOR_FOR_EACH(object, &process->loader.objects)
        map_remove(&known, object->inode);
    VECTOR_FOR_EACH(mapping, &process->image.mappings) {
        if (!path && map_get(&known, mapping->inode) && !image_is_sillages(mapping))
            path = copy_string(mapping->path);
    }
    map_free(&known);
    loader_clear(&now);
    return path;
}
