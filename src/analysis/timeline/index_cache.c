#include "analysis/timeline/index_cache.h"

#include "analysis/timeline/index.h"
#include "base/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

enum {
    DAY = 24 * 60 * 60,
    MOST_IDLE_DAYS = 30,
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_pair(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

/* Unlike the time of modification, that of change can't be set back. */
static uint64_t hash_file(const char *path, const struct stat *status)
{
    const uint64_t facts[] = {status->st_ino, status->st_size, status->st_ctim.tv_sec,
                              status->st_ctim.tv_nsec};

    return hash_text(hash_bytes(facts, sizeof facts), path);
}

static uint64_t hash_request(const struct analysis_request *request)
{
    uint64_t hash = 0;

    VECTOR_FOR_EACH(path, request->paths)
        hash = hash_text(hash, *path);
    for (size_t i = 0; request->pairs && i < request->pairs->count; i++) {
        const struct event_pair *pair = &request->pairs->items[i];

        hash = hash_text(hash_text(hash_text(hash, pair->begin), pair->end), pair->field);
    }
    return hash;
}

static bool is_an_index(const FTSENT *entry)
{
    return strstr(entry->fts_path, "/sillage/indexes/");
}

uint64_t index_fingerprint(const struct analysis_request *request)
{
    uint64_t sum = hash_request(request);
    struct stat program = {0};

    stat("/proc/self/exe", &program);
    sum += hash_file("", &program);
    VECTOR_FOR_EACH(path, request->paths) {
        FTS *walk = fts_open((char *[]){*path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);

        for (const FTSENT *entry; walk && (entry = fts_read(walk));)
            if (entry->fts_info == FTS_F && !is_an_index(entry))
                sum += hash_file(entry->fts_path, entry->fts_statp);
        if (walk)
            fts_close(walk);
    }
    return sum;
}

struct error *index_cache_path(const struct analysis_request *request, char **path)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const bool has_cache = cache && *cache == '/';

    if (!has_cache && (!home || !*home))
        return error_new("Neither XDG_CACHE_HOME nor HOME is set");

    AUTO_FREE char *file =
        format_string("%s%s/sillage/indexes/%016" PRIx64, has_cache ? cache : home,
                      has_cache ? "" : "/.cache", hash_request(request));
    for (char *slash = file; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(file, 0700) != 0 && errno != EEXIST)
            return error_system(errno, "Cannot make %s", file);
        *slash = '/';
    }
    *path = TAKE(file);
    return NULL;
}

/* One that has no header yet is being written, or was when its writer was killed. */
static bool is_worth_keeping(int descriptor)
{
    struct index_header header = {0};
    char trace[PATH_MAX] = "";
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return true;

    const time_t idle = time(NULL) - status.st_mtime;
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, INDEX_MAGIC, sizeof INDEX_MAGIC) != 0 ||
        header.path.size >= sizeof trace ||
        pread(descriptor, trace, header.path.size, (off_t)header.path.offset) <= 0)
        return idle < DAY;
    return idle < MOST_IDLE_DAYS * DAY && (access(trace, F_OK) == 0 || errno != ENOENT);
}

void index_cache_prune(const char *path)
{
    AUTO_FREE char *folder = copy_bytes(path, strrchr(path, '/') - path);
    DIR *listing = opendir(folder);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_CLOSE int descriptor =
            *entry->d_name == '.' ? -1
                                  : openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC);

        if (descriptor >= 0 && !is_worth_keeping(descriptor))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
}
