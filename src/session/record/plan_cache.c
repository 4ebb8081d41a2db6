#include "session/record/plan_cache.h"

#include "base/prefix.h"
#include "base/sorted.h"
#include "base/vector.h"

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

/* Takes a copy of the descriptor, if that is a whole plan of this release. */
static bool open_plan(int descriptor, struct plan_file *file)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0 || status.st_uid != geteuid() ||
        (size_t)status.st_size < sizeof *file->plan)
        return false;

    const size_t size = status.st_size;
    struct patch_plan *plan =
        mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    if (plan == MAP_FAILED)
        return false;
    if (plan->version == PATCH_PLAN_VERSION && plan_size(plan) == size &&
        plan->checksum == hash_bytes(plan + 1, size - sizeof *plan) &&
        (file->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) >= 0)
        file->plan = plan;
    else
        munmap(plan, size);
    return file->plan;
}

void plan_file_close(struct plan_file *file)
{
    if (!file->plan)
        return;
    munmap((void *)file->plan, plan_size(file->plan));
    close(file->descriptor);
    file->plan = NULL;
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

/* A reader that meets it half written finds that it is not whole. */
static void store(int cache, const char *name, const struct patch_plan *plan)
{
    unlinkat(cache, name, 0);

    AUTO_CLOSE int file = openat(cache, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 && write(file, plan, plan_size(plan)) != (ssize_t)plan_size(plan))
        unlinkat(cache, name, 0);
    drop_least_used(cache);
}

static bool load(int cache, const char *name, struct plan_file *plan)
{
    AUTO_CLOSE int file = openat(cache, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    futimens(file, NULL);
    return open_plan(file, plan);
}

static struct error *run_planner(int module, struct plan_file *plan)
{
    AUTO_CLOSE int output = memfd_create("plan", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    AUTO_FREE char *planner = NULL;
    posix_spawn_file_actions_t actions;
    char cause[200] = "";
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
    if (status && pread(output, cause, sizeof cause - 1, 0) > 0)
        return error_new("%s", cause);
    fcntl(output, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW);
    return open_plan(output, plan) ? NULL : error_new("Its plan cannot be read");
}

struct error *plan_cache_get(int module, bool may_store, struct plan_file *plan)
{
    AUTO_CLOSE int cache = open_cache();
    AUTO_FREE char *name = cache >= 0 ? name_in_cache(module) : NULL;

    if (name && load(cache, name, plan))
        return NULL;
    TRY(run_planner(module, plan));
    if (name && may_store)
        store(cache, name, plan->plan);
    return NULL;
}
