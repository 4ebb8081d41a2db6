#include "session/record/running.h"

#include "session/attach/permission.h"
#include "shared/ring/clock.h"

#include <fcntl.h>
#include <sched.h>

enum {
    LEAST_REST_NS = 40000000,
    /* For a program that was started a moment ago to load its libraries. */
    START_PATIENCE_NS = 1000000000,
    START_PAUSE_US = 10000,
};

static bool has_probe(pid_t pid)
{
    const struct probe_mappings probe = procfs_find_probe(procfs_living_thread(pid));

    return probe.registry >= 0 || probe.clearance_page;
}

/* Tracepoints need no ptrace: the process's registry is found among its mappings. */
static struct error *check_tracepoints(pid_t pid)
{
    const pid_t thread = procfs_living_thread(pid);
    const uint64_t deadline = monotonic_now() + START_PATIENCE_NS;
    AUTO_CLOSE int maps = procfs_open(thread, "maps", O_RDONLY);

    if (maps < 0)
        return permission_explain(pid, thread, errno);
    for (; monotonic_now() < deadline; usleep(START_PAUSE_US)) {
        if (has_probe(pid))
            return NULL;
    }

    AUTO_FREE char *who = procfs_describe(pid);
    if (procfs_find_probe(thread).has_library)
        return error_new("%s has switched tracing off with SILLAGE_OFF, or has no shared memory",
                         who);
    return error_remedy(
        error_new("%s has no tracepoints", who),
        "Add --sample to see where its time goes, or --functions, --malloc or --locks.");
}

struct error *running_check(struct running_process *running, const struct record_settings *settings)
{
    running->settings = settings;
    if (settings->preloads)
        return attach_open(&running->attached, settings->pid);
    return settings->with_kernel || settings->sample_rate ? NULL : check_tracepoints(settings->pid);
}

struct error *running_open_patch_server(const struct running_process *running,
                                        struct patch_server **server)
{
    AUTO_CLOSE int own = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int theirs =
        procfs_open(procfs_living_thread(running->settings->pid), "ns/net", O_RDONLY);
    /* The first move, which goes nowhere, shows that there is a way back. */
    const bool has_moved = setns(own, CLONE_NEWNET) == 0 && setns(theirs, CLONE_NEWNET) == 0;
    struct error *error = patch_server_open(running->settings->function_choice, server);

    if (has_moved && setns(own, CLONE_NEWNET) != 0 && !error)
        return error_system(errno, "Cannot leave the process's network namespace");
    return error;
}

static bool is_mapped_file(const struct stat *file, const void *mapping)
{
    return file->st_ino == ((const struct image_mapping *)mapping)->inode;
}

/* Otherwise the borrowed thread would wait while the program is decoded. */
static void plan_ahead(const struct running_process *running)
{
    const struct image *image = &running->attached.image;
    const pid_t thread = procfs_living_thread(image->pid);
    const struct loader_object *program = running->attached.loader.objects.items;

    VECTOR_FOR_EACH(mapping, &image->mappings) {
        const bool is_main = mapping->inode == program->inode;

        if (!mapping->is_code || *mapping->path != '/' || image_is_sillages(mapping) ||
            !(is_main || running->settings->function_choice))
            continue;

        AUTO_FREE char *inside = format_string("root%s", mapping->path);
        AUTO_CLOSE int file =
            image_open_file(thread, is_main ? "exe" : inside, O_RDONLY, is_mapped_file, mapping);
        if (file >= 0)
            patch_server_prepare(running->patch_server, mapping->path, file, is_main,
                                 procfs_effective_user(thread) == geteuid());
    }
}

static struct error *load(struct running_process *running)
{
    AUTO_STRINGS string_vector paths = {0};

    for (const struct preload *preload = preloads; preload->option; preload++) {
        if (running->settings->preloads & preload_bit(preload))
            TRY(preload_path(preload, VECTOR_ADD(&paths)));
    }

    struct loading_order order = {.preloads = paths};
    if (running->patch_server) {
        order.patch_server = patch_server_address(running->patch_server);
        plan_ahead(running);
    }
    return attach_load(&running->attached, &order);
}

struct error *running_load(struct running_process *running, struct patch_server *server)
{
    if (!running->attached.is_open)
        return NULL;
    running->patch_server = server;
    if (server)
        TRY(patch_server_start(server));
    return load(running);
}

static void name_threads(struct running_process *running)
{
    thread_notes_look_at(running->thread_notes, running->settings->pid, &running->named_threads,
                         &running->named_at);
}

struct error *running_begin(struct running_process *running)
{
    name_threads(running);
    engine_adopt_process(running->engine, running->settings->pid);
    /* The standby must know of the changes before they are made, to be able to undo them. */
    standby_update(running->standby, true);
    return running->attached.is_open ? attach_apply(&running->attached) : NULL;
}

static struct error *follow_exec(struct running_process *running)
{
    const pid_t pid = running->settings->pid;

    attach_close(&running->attached);

    struct error *error = attach_open(&running->attached, pid) ?: load(running) ?: running_begin(running);
    if (error) {
        running_withdraw(running);
        attach_close(&running->attached);
        return error_prefix(error, "The process has become another program, which is not traced");
    }

    AUTO_FREE char *who = procfs_describe(pid);
    return error_new("The process became %s, whose first moments are missing", who);
}

/* An ending process gives up its memory a while before it is seen to have ended. */
static bool has_executed(const struct running_process *running)
{
    return running->attached.is_open && image_is_gone(&running->attached.image) &&
           procfs_memory_shape(procfs_living_thread(running->settings->pid));
}

void running_tend(struct running_process *running)
{
    const uint64_t start = monotonic_now();

    if (!running->session || start < running->next_look)
        return;
    name_threads(running);
    /* Thousands of threads take long to read. */
    running->next_look = start + LEAST_REST_NS + 20 * (monotonic_now() - start);
    if (has_executed(running))
        session_note_missed(running->session, follow_exec(running));
}

void running_withdraw(struct running_process *running)
{
    if (!running->session)
        return;
    name_threads(running);

    AUTO_FREE char *library = running->attached.is_open && running->attached.follow_rules
                                  ? attach_find_new_library(&running->attached)
                                  : NULL;
    struct error *error = attach_undo(&running->attached);
    if (library)
        session_note(running->session,
                     error_remedy(error_new("The process loaded %s during the recording, and the "
                                            "calls made there are missing",
                                            library),
                                  "Attach again to include it."));
    error_warn(
        error_prefix(error, "The process goes on with its calls slowed by a few nanoseconds"));
}

void running_leave(struct running_process *running)
{
    attach_release(&running->attached);
}

void running_clear(struct running_process *running)
{
    attach_close(&running->attached);
    map_free(&running->named_threads);
    *running = (struct running_process){0};
}
