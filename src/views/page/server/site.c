#include "views/page/server/site.h"

#include "analysis/timeline/index_builder.h"
#include "analysis/timeline/index_cache.h"
#include "analysis/timeline/replay.h"
#include "base/units.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    OVERVIEW_NAMES_SIZE = 8000000,
    LONGEST_OVERVIEW_NAME = 2000,
    EVENTS_BETWEEN_NOTICES = 1 << 22,
};

const struct page_limits site_limits = {
    .table_size = 600000,
    .table_rows = 5000,
    .flame_nodes = 30000,
    .histograms_size = 2000000,
    .threads_size = SIZE_MAX,
};

static void read_all(struct index_builder *builder)
{
    const bool shows_progress = isatty(STDERR_FILENO);
    uint64_t told = 0;

    for (uint64_t count; (count = index_builder_read(builder));) {
        if (shows_progress && count >= told + EVENTS_BETWEEN_NOTICES)
            fprintf(stderr, "\rIndexing: %s events", show_count(told = count).text);
    }
    if (told)
        fputs("\r\033[K", stderr);
}

static struct error *build(struct site *site, uint64_t fingerprint, int descriptor)
{
    const char *path = site->request.analysis.paths->items[0];
    struct findings findings = {.analysis = site->analysis};
    struct index_builder *builder = index_builder_new(site->analysis, descriptor);
    struct page_texts texts;

    read_all(builder);
    TRY(analysis_finish(site->analysis));
    findings_from(&site->request, &findings);
    page_texts_start(&texts, site->analysis, OVERVIEW_NAMES_SIZE);
    texts.start = site->analysis->start;
    texts.longest_value = LONGEST_OVERVIEW_NAME;

    json_object *overview =
        page_overview(&texts, &findings, &site_limits, index_builder_outline(builder), path);
    const int failure = index_builder_close(builder, fingerprint, path,
                                            json_text_of(page_with_texts(&texts, overview)));
    if (!failure)
        return NULL;
    return error_remedy(
        error_system(failure, "Cannot write the index of %s", path),
        "It takes up to a tenth of the trace's size. XDG_CACHE_HOME chooses where.");
}

/* A child uses the analysis up, and takes the memory for that away with it. */
static struct error *build_in_child(struct site *site, uint64_t fingerprint, int descriptor)
{
    int ends[2], status = 0;
    char message[4096] = "";

    if (pipe(ends) != 0)
        return error_system(errno, "Cannot make a pipe");

    AUTO_CLOSE int reading = ends[0];
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);

        const struct error *error = build(site, fingerprint, descriptor);
        if (error)
            dprintf(ends[1], "%s%c%s", error->cause, '\0', error->remedy ?: "");
        _exit(error != NULL);
    }
    close(ends[1]);
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return error_system(errno, "Cannot start to build the index");
    if (!status)
        return NULL;
    if (read(reading, message, sizeof message - 2) <= 0)
        return error_new("Building the index was cut short%s%s", WIFSIGNALED(status) ? ": " : "",
                         WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");

    const char *remedy = message + strlen(message) + 1;
    return *remedy ? error_remedy(error_new("%s", message), "%s", remedy)
                   : error_new("%s", message);
}

static void take_kept_index(struct site *site, uint64_t fingerprint)
{
    AUTO_CLOSE int descriptor = open(site->cache_path, O_RDONLY | O_CLOEXEC);
    AUTO(index_close) struct trace_index *index = index_map(descriptor, fingerprint);

    if (index && index_has_same_symbols(index, site->analysis)) {
        futimens(descriptor, NULL);
        site->index = TAKE(index);
    }
}

/* `*draft` is the file's name, unless there is no cache, and so no name. */
static struct error *open_draft(struct site *site, struct error *no_cache, char **draft,
                                int *descriptor)
{
    if (!no_cache) {
        *descriptor = mkostemp(*draft = format_string("%s.XXXXXX", site->cache_path), O_CLOEXEC);
        if (*descriptor >= 0)
            return NULL;
        no_cache = error_system(errno, "Cannot write to %s", site->cache_path);
        free(TAKE(*draft));
        free(TAKE(site->cache_path));
    }
    error_warn(error_remedy(no_cache, "The index is built again each time. To keep it, point "
                                      "XDG_CACHE_HOME at a folder that you may write to."));

    AUTO_FREE char *temporary = format_string("%s/sillage-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    *descriptor = mkostemp(temporary, O_CLOEXEC);
    if (*descriptor < 0)
        return error_system(errno, "Cannot make %s", temporary);
    unlink(temporary);
    return NULL;
}

static struct error *make_index(struct site *site, uint64_t fingerprint, struct error *no_cache)
{
    AUTO_FREE char *draft = NULL;
    AUTO_CLOSE int descriptor = -1;

    TRY(open_draft(site, no_cache, &draft, &descriptor));

    struct error *error = build_in_child(site, fingerprint, descriptor);
    if (draft && (error || rename(draft, site->cache_path) != 0))
        unlink(draft);
    TRY(error);
    site->was_built = true;
    site->index = index_map(descriptor, fingerprint);
    if (!site->index)
        return error_new("Cannot read the index that was just built");
    index_has_same_symbols(site->index, site->analysis);
    return NULL;
}

struct error *site_open(struct site *site)
{
    /* Taken first, so that a trace that grows meanwhile makes the index look old, and not new. */
    const uint64_t fingerprint = index_fingerprint(&site->request.analysis);

    site->request.analysis.wants_examples = true;
    TRY(analysis_open(&site->request.analysis, NULL, &site->analysis));

    struct error *no_cache = index_cache_path(&site->request.analysis, &site->cache_path);
    if (!no_cache) {
        index_cache_prune(site->cache_path);
        take_kept_index(site, fingerprint);
    }
    if (!site->index)
        TRY(make_index(site, fingerprint, no_cache));
    return replay_prepare(site->index, site->analysis);
}

void site_free(struct site *site)
{
    if (site->index)
        index_close(site->index);
    if (site->analysis)
        analysis_free(site->analysis);
    free(site->cache_path);
}
