/*
 * What `sillage export --to` becomes, with its options already checked:
 *
 *     sillage-clickhouse ADDRESS once|follow CREDENTIALS-FILE-OR-NOTHING PATH...
 */
#include "base/units.h"
#include "shared/ring/clock.h"
#include "views/clickhouse/loader.h"

#include <stdio.h>

enum {
    FIRST_PATH = 4,
    /* Each insert makes a part that ClickHouse must merge; it asks for about one a second. */
    FOLLOW_PERIOD_MS = 1000,
};

struct job {
    struct table_loader loader;
    uint64_t last_flush_ms;
    bool has_skipped_damage;
    struct error *error;
};

static bool flush_when_due(void *context)
{
    struct job *job = context;
    const uint64_t now_ms = monotonic_ms();

    if (now_ms - job->last_flush_ms >= FOLLOW_PERIOD_MS) {
        job->last_flush_ms = now_ms;
        job->error = loader_flush(&job->loader);
    }
    return !job->error;
}

/* One host's damaged file must not hold up all the others'. */
static void skip_damage(void *context, struct error *damage)
{
    ((struct job *)context)->has_skipped_damage = true;
    error_warn(error_remedy(damage, "The rest of it is not loaded."));
}

static struct error *load(struct job *job, char **argv)
{
    struct table_loader *loader = &job->loader;
    struct reader_options options = {.follow = strcmp(argv[2], "follow") == 0,
                                     .context = job,
                                     .on_damage = skip_damage,
                                     .on_idle = flush_when_due};
    AUTO_STRINGS string_vector paths = {0};
    AUTO_FREE char *first_path = realpath(argv[FIRST_PATH], NULL);
    AUTO(reader_close) struct reader *reader = NULL;

    for (char **path = argv + FIRST_PATH; *path; path++)
        *VECTOR_ADD(&paths) = copy_string(*path);
    loader->retries_forever = options.follow;
    TRY(server_open(argv[1], *argv[3] ? argv[3] : NULL, first_path ?: "", &loader->server));
    TRY(reader_open(&paths, &options, &reader));
    TRY(loader_flush(loader));
    for (const struct ctf_event *event; (event = reader_next(reader));) {
        struct event_place place = reader_place(reader);

        TRY(loader_add(loader, event, &place));
    }
    TRY(job->error ?: loader_flush(loader));
    printf("Loaded %s events into %s; %s were there already.\n", show_count(loader->inserted).text,
           server_table(loader->server), show_count(loader->skipped).text);
    return reader_take_error(reader);
}

int main(int argc, char **argv)
{
    struct job job = {0};
    AUTO(error_free)
    struct error *error =
        argc > FIRST_PATH ? load(&job, argv) : error_new("Run this as `sillage export --to`");

    if (error)
        error_print(error, "Error");
    loader_free(&job.loader);
    return error || job.has_skipped_damage;
}
