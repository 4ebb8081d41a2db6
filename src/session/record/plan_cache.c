#include "session/record/plan_cache.h"

#include "base/prefix.h"
#include "base/sorted.h"
#include "base/vector.h"
#include "sources/patch/plan.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    MOST_CACHED_BYTES = 256 << 20,
    MOST_NOTE_BYTES = 64 << 10,
};

struct cached_plan {
    char *name;
    off_t size;
    time_t used;
};

static bool read_whole(int file, struct buffer *out)
{
    struct stat status;

    if (fstat(file, &status) != 0 ||
        pread(file, buffer_reserve(out, status.st_size), status.st_size, 0) != status.st_size)
        return false;
    out->data[out->size = status.st_size] = 0;
    return true;
}

static bool is_sound(const struct buffer *bytes)
{
    const struct patch_plan *plan = (const void *)bytes->data;

    return bytes->size >= sizeof *plan && plan->version == PATCH_PLAN_VERSION &&
           plan_size(plan) == bytes->size &&
           plan->checksum == hash_bytes(plan + 1, bytes->size - sizeof *plan);
}

/* The notes hold the build id. A file that was stripped or edited keeps that, but not the rest. */
static char *name_in_cache(int module)
{
    AUTO_FREE char *notes = allocate(MOST_NOTE_BYTES, 1);
    struct stat status = {0};
    ElfW(Ehdr) header = {0};
    ElfW(Phdr) segment;
    uint64_t key = hash_bytes(SILLAGE_RELEASE, sizeof SILLAGE_RELEASE);

    if (fstat(module, &status) != 0 || pread(module, &header, sizeof header, 0) != sizeof header)
        return NULL;
    for (size_t index = 0; index < header.e_phnum; index++) {
        if (pread(module, &segment, sizeof segment, header.e_phoff + index * sizeof segment) <= 0 ||
            (segment.p_type == PT_NOTE &&
             (segment.p_filesz > MOST_NOTE_BYTES ||
              pread(module, notes, segment.p_filesz, segment.p_offset) < 0)))
            return NULL;
        key = fingerprint_segment(key, &segment, notes);
    }
    return format_string(
        "%016" PRIx64 "-%016" PRIx64, key,
        hash_pair(status.st_size, hash_bytes(&status.st_mtim, sizeof status.st_mtim)));
}

/* A plan is code, so nobody else may have a say in it. Under sudo, $HOME may be another's. */
static int open_own_folder(int parent, const char *name, bool creates)
{
    struct stat status;

    if (creates)
        mkdirat(parent, name, 0700);

    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & S_IWOTH))
        return folder;
    close_cleanup(&folder);
    return -1;
}

static int open_cache(void)
{
    const char *chosen = getenv("XDG_CACHE_HOME") ?: "";
    AUTO_CLOSE int home = open_own_folder(AT_FDCWD, getenv("HOME") ?: "", false);
    AUTO_CLOSE int caches = open_own_folder(home, *chosen == '/' ? chosen : ".cache", true);
    AUTO_CLOSE int own = open_own_folder(caches, "sillage", true);

    return open_own_folder(own, "plans", true);
}

static int compare_use(const void *left, const void *right)
{
    return COMPARE(((const struct cached_plan *)right)->used,
                   ((const struct cached_plan *)left)->used);
}

static void drop_least_used(int cache)
{
    DIR *folder = fdopendir(openat(cache, ".", O_RDONLY | O_CLOEXEC));
    VECTOR(struct cached_plan) plans = {0};
    struct stat status;
    off_t total = 0;

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (fstatat(cache, entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            *VECTOR_ADD(&plans) =
                (struct cached_plan){copy_string(entry->d_name), status.st_size, status.st_mtime};
    if (plans.count)
        qsort(plans.items, plans.count, sizeof *plans.items, compare_use);
    VECTOR_FOR_EACH(plan, &plans) {
        if ((total += plan->size) > MOST_CACHED_BYTES)
            unlinkat(cache, plan->name, 0);
        free(plan->name);
    }
    VECTOR_FREE(&plans);
    if (folder)
        closedir(folder);
}

/* A reader that meets it half written finds that its checksum is wrong. */
static void store(int cache, const char *name, const struct buffer *plan)
{
    AUTO_CLOSE int file =
        openat(cache, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (file >= 0 && write(file, plan->data, plan->size) != (ssize_t)plan->size)
        unlinkat(cache, name, 0);
    drop_least_used(cache);
}

static bool load(int cache, const char *name, struct buffer *plan)
{
    AUTO_CLOSE int file = openat(cache, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    if (fstat(file, &status) != 0 || status.st_uid != geteuid() || !read_whole(file, plan) ||
        !is_sound(plan)) {
        buffer_free(plan);
        return false;
    }
    futimens(file, NULL);
    return true;
}

static struct error *run_planner(int module, struct buffer *plan)
{
    AUTO_CLOSE int output = memfd_create("plan", MFD_CLOEXEC);
    AUTO_FREE char *planner = NULL;
    posix_spawn_file_actions_t actions;
    int status = 0;
    pid_t pid;

    if (output < 0)
        return error_system(errno, "Cannot make a file in memory");
    TRY(prefix_path(PRIVATE_DIRECTORY "/sillage-plan", &planner));
    if (access(planner, F_OK) != 0)
        return error_new("Only x86-64 and arm64 can be patched");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, module, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    /* The recorder's environment is the command's, and would have the planner traced. */
    const int number =
        posix_spawn(&pid, planner, &actions, NULL, (char *[]){planner, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (number)
        return error_system(number, "Cannot run %s", planner);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return error_new("Reading it ended with: %s", strsignal(WTERMSIG(status)));
    if (!read_whole(output, plan) || (!status && !is_sound(plan)))
        return error_new("Its plan is damaged");
    return status ? error_new("%.200s", plan->data) : NULL;
}

struct error *plan_cache_get(int module, bool may_store, struct buffer *plan)
{
    AUTO_CLOSE int cache = open_cache();
    AUTO_FREE char *name = cache >= 0 ? name_in_cache(module) : NULL;

    if (name && load(cache, name, plan))
        return NULL;
    TRY(run_planner(module, plan));
    if (name && may_store)
        store(cache, name, plan);
    return NULL;
}
