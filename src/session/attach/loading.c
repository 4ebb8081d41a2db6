#include "session/attach/loading.h"

#include "base/prefix.h"
#include "session/attach/errand.h"
#include "shared/ring/clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

enum {
    LONGEST_MESSAGE = 500,
    LONGEST_COPY_PATH = 48,
};

struct loaded_library {
    char *path;
    /*
     * The process cannot read that file, being in a container or another user's. So it makes a file
     * in memory, which the recorder fills and then names in `copy_path`.
     */
    bool needs_copy;
    char *copy_path;
};

/* In the errand's memory. */
struct loading_notes {
    struct agent_request request;
    uint64_t message; /* from dlerror() */
    uint64_t pending_message;
    uint64_t zero;
    uint64_t lock_status;
    int saved_errno;
};

struct loading {
    struct image *image;
    const struct loader *loader;
    const struct loading_order *order;
    VECTOR(struct loaded_library) libraries; /* the agent last */
    struct loading_notes *notes;
    size_t copies_made;
};

static const char *soname_of(const struct loaded_library *library)
{
    return strrchr(library->path, '/') + 1;
}

static bool is_readable_by_all(const char *path)
{
    AUTO_FREE char *rest = realpath(path, NULL);
    struct stat status;

    if (!rest || stat(rest, &status) != 0 || !(status.st_mode & S_IROTH))
        return false;
    for (char *slash; (slash = strrchr(rest, '/')) && slash != rest;) {
        *slash = 0;
        if (stat(rest, &status) != 0 || !(status.st_mode & S_IXOTH))
            return false;
    }
    return true;
}

static bool can_read(pid_t thread, const char *path)
{
    AUTO_FREE char *inside = format_string("root%s", path);
    struct stat own, theirs;

    return stat(path, &own) == 0 && procfs_stat(thread, inside, &theirs) &&
           own.st_dev == theirs.st_dev && own.st_ino == theirs.st_ino &&
           (procfs_effective_user(thread) == geteuid() || is_readable_by_all(path));
}

static uint64_t in_libc(const struct loading *loading, const char *name)
{
    return loader_find(loading->image, &loading->loader->libc, name);
}

enum copy_direction {
    FROM_THREAD,
    TO_THREAD,
};

/* Copies between the notes and one of libc's thread-local variables, found by way of errno. */
static void add_variable_copy(const struct loading *loading, struct thread_errand *errand,
                              const char *name, enum copy_direction direction, void *note,
                              size_t size)
{
    const uint64_t variable = in_libc(loading, name), address = errand_address_of(errand, note);

    if (!variable)
        return;

    struct errand_step *find =
        errand_add_step(errand, in_libc(loading, "__errno_location"), 0, 0, 0);
    struct errand_step *copy = errand_add_step(errand, errand->copy, address, address, size);
    find->addend = variable - in_libc(loading, "errno");
    find->destination = errand_address_of(errand, &copy->arguments[direction == FROM_THREAD]);
}

/* The program may be about to read errno, or to call dlerror(). */
static void add_state_copy(const struct loading *loading, struct thread_errand *errand,
                           enum copy_direction direction)
{
    static const char message[] = "__libc_dlerror_result";
    struct loading_notes *notes = loading->notes;

    add_variable_copy(loading, errand, "errno", direction, &notes->saved_errno, sizeof(int));
    add_variable_copy(loading, errand, message, direction, &notes->pending_message, sizeof(void *));
    if (direction == FROM_THREAD)
        add_variable_copy(loading, errand, message, TO_THREAD, &notes->zero, sizeof(void *));
}

static struct errand_step *add_dlopen(const struct loading *loading, struct thread_errand *errand,
                                      struct loaded_library *library)
{
    const char *soname = soname_of(library);
    const bool is_loaded = loader_has_library(loading->image, loading->loader, soname);
    uint64_t path;

    library->needs_copy = !is_loaded && !can_read(errand->thread, library->path);
    if (library->needs_copy) {
        errand->watches_calls = true;
        library->copy_path = errand_add_data(errand, LONGEST_COPY_PATH);
        /* It stays so if the recorder dies before the copy is whole. */
        strcpy(library->copy_path, "/dev/null/no-copy");
        path = errand_address_of(errand, library->copy_path);
        /* With its slash, the name ends as the path of any of Sillage's libraries does. */
        errand_add_step(errand, errand->system_call, SYS_memfd_create,
                        errand_add_string(errand, soname - 1), MFD_CLOEXEC);
    } else {
        path = errand_add_string(errand, is_loaded ? soname : library->path);
    }
    return errand_add_step(errand, in_libc(loading, "dlopen"), path, RTLD_NOW | RTLD_LOCAL, 0);
}

/*
 * The errand holds the loader's lock throughout, and gives up if it is taken. Were it to wait for
 * that lock, its holder might be a constructor that waits for the borrowed thread.
 */
static void write_steps(struct thread_errand *errand, void *context)
{
    struct loading *loading = context;
    const struct loading_order *order = loading->order;
    const size_t count = loading->libraries.count;
    struct loading_notes *notes = loading->notes = errand_add_data(errand, sizeof *notes);
    struct errand_step *opens[AGENT_MOST_LIBRARIES];

    notes->request = (struct agent_request){
        .library_count = count - 1,
        .patch_server =
            (char *)(uintptr_t)(order->patch_server ? errand_add_string(errand, order->patch_server)
                                                    : 0),
        .filters = order->filters.filters,
        .filter_verdict = order->filters.verdict};

    struct errand_step *lock = errand_add_step(errand, in_libc(loading, "pthread_mutex_trylock"),
                                               loading->loader->lock, 0, 0);
    add_state_copy(loading, errand, FROM_THREAD);
    for (size_t index = 0; index < count; index++)
        opens[index] = add_dlopen(loading, errand, &loading->libraries.items[index]);
    errand_add_release(errand);

    struct errand_step *find = errand_add_step(errand, in_libc(loading, "dlsym"), 0,
                                               errand_add_string(errand, AGENT_ENTRY), 0);
    struct errand_step *call =
        errand_add_step(errand, 0, errand_address_of(errand, &notes->request), 0, 0);
    struct errand_step *explain = errand_add_step(errand, in_libc(loading, "dlerror"), 0, 0, 0);
    for (size_t index = 0; index < count; index++) {
        if (loading->libraries.items[index].needs_copy)
            opens[index][-1].destination = errand_address_of(
                errand,
                &errand_add_step(errand, errand->system_call, SYS_close, -1, 0)->arguments[1]);
    }
    add_state_copy(loading, errand, TO_THREAD);
    errand_add_step(errand, in_libc(loading, "pthread_mutex_unlock"), loading->loader->lock, 0, 0);

    lock->destination = errand_address_of(errand, &notes->lock_status);
    lock->tested = UINT32_MAX;
    lock->next = 0;
    for (size_t index = 0; index < count; index++) {
        opens[index]->destination = errand_address_of(
            errand, index < count - 1 ? (void *)&notes->request.libraries[index] : find->arguments);
        opens[index]->next_if_zero = errand_address_of(errand, explain);
    }
    find->destination = errand_address_of(errand, &call->function);
    find->next_if_zero = errand_address_of(errand, explain);
    explain->destination = errand_address_of(errand, &notes->message);
}

static bool is_new_and_nameless(const struct stat *file, const void *unused)
{
    (void)unused;
    return !file->st_nlink && !file->st_size;
}

static bool copy_file(const char *path, pid_t thread, long descriptor)
{
    AUTO_FREE char *name = format_string("fd/%ld", descriptor);
    AUTO_CLOSE int from = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int to = image_open_file(thread, name, O_WRONLY, is_new_and_nameless, NULL);
    ssize_t sent;

    while ((sent = sendfile(to, from, NULL, 1 << 30)) > 0) {
    }
    return !sent;
}

/*
 * The loader knows a library by the path that it was opened with, and a descriptor's number is used
 * again. So each path has one more slash than the last, and more than the program would write.
 */
static char *name_copy(struct loading *loading, long descriptor)
{
    return format_string("/proc/thread-self/fd/%.*s%ld", (int)++loading->copies_made,
                         "////////////////", descriptor);
}

/* The file's name tells which library it is for. */
static void fill_copy(struct thread_errand *errand, long number, long result, void *context)
{
    struct loading *loading = context;
    char link[256] = "";

    if (number != SYS_memfd_create || result < 0)
        return;

    AUTO_FREE char *descriptor = format_string("/proc/%d/fd/%ld", errand->thread, result);
    if (readlink(descriptor, link, sizeof link - 1) < 0)
        return;
    VECTOR_FOR_EACH(library, &loading->libraries) {
        if (!library->needs_copy || !strstr(link, soname_of(library)) ||
            !copy_file(library->path, errand->thread, result))
            continue;

        AUTO_FREE char *path = name_copy(loading, result);
        image_write(loading->image, errand_address_of(errand, library->copy_path), path,
                    strnlen(path, LONGEST_COPY_PATH - 1) + 1);
    }
}

static struct error *explain(const struct loading *loading)
{
    static const char *const causes[] = {
        [AGENT_WAS_NOT_CALLED] = "it has no memory to spare, or is always loading libraries",
        [AGENT_CANNOT_TRACE] = "it has SILLAGE_OFF set, or cannot have System V shared memory",
        [AGENT_HAS_NO_MEMORY] = "it has no memory to spare",
        [AGENT_HAS_NO_PATCHES] = "it cannot reach the recorder's socket to ask what to patch",
    };
    const struct loading_notes *notes = loading->notes;
    const uint32_t outcome = notes->request.outcome;
    AUTO_FREE char *who = procfs_describe(loading->image->pid);
    AUTO_FREE char *message = image_read_string(loading->image, notes->message, LONGEST_MESSAGE);

    if (outcome == AGENT_IS_READY)
        return NULL;
    if (outcome == AGENT_WAS_NOT_CALLED && *message)
        return error_remedy(error_new("%s cannot load Sillage's libraries: %s", who, message),
                            "Start it under `sillage record`, or use --sample, which loads none.");

    struct error *error =
        error_new("%s cannot be traced: %s", who, causes[outcome < COUNT_OF(causes) ? outcome : 0]);
    return outcome == AGENT_HAS_NO_PATCHES
               ? error_remedy(error, "If it is in a container, run `sillage record` there.")
               : error;
}

static struct error *add_library(struct loading *loading, const char *relative)
{
    return prefix_path(relative, &VECTOR_ADD(&loading->libraries)->path);
}

static struct error *load(struct loading *loading, struct agent_request *answer)
{
    struct errand_order order = {write_steps, fill_copy, loading, false,
                                 loading->order->patience_ns};
    const uint64_t deadline = monotonic_now() + order.patience_ns;
    AUTO_FREE struct thread_errand *errand = NEW(struct thread_errand);

    /* Loaded first, it is the one that the others find, whatever the process's search path is. */
    TRY(add_library(loading, "lib/libsillage.so.1"));
    VECTOR_FOR_EACH(path, &loading->order->preloads)
        VECTOR_ADD(&loading->libraries)->path = copy_string(*path);
    TRY(add_library(loading, PRIVATE_DIRECTORY "/" AGENT_LIBRARY));
    VECTOR_FOR_EACH(library, &loading->libraries)
        order.holds_others |=
            !loader_has_library(loading->image, loading->loader, soname_of(library));
    do
        TRY(errand_run(loading->image, loading->loader, &order, errand));
    while ((int)loading->notes->lock_status == EBUSY && monotonic_now() < deadline);
    *answer = loading->notes->request;
    return explain(loading);
}

struct error *loading_run(struct image *image, const struct loader *loader,
                          const struct loading_order *order, struct agent_request *answer)
{
    struct loading loading = {image, loader, .order = order};

    VECTOR_FOR_EACH(mapping, &image->mappings)
        loading.copies_made += mapping->is_code && image_is_sillages(mapping);

    struct error *error = load(&loading, answer);
    VECTOR_FOR_EACH(library, &loading.libraries)
        free(library->path);
    VECTOR_FREE(&loading.libraries);
    return error;
}
