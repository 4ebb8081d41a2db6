#include "views/clickhouse/loader.h"

#include <inttypes.h>
#include <time.h>

enum {
    BATCH_ROWS = 200000,
    BATCH_BYTES = 32 << 20,
    /* ClickHouse refuses a query of more than 256 KiB. */
    QUERY_BYTES = 128 << 10,
    ATTEMPTS = 6,
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 30000,
};

struct load_progress {
    struct origin origin;
    uint64_t batched; /* the position of the last row that joined a batch */
    uint64_t loaded;  /* the table has every row up to this position */
    bool is_known;    /* and none after it */
};

struct batched_row {
    struct load_progress *file;
    uint64_t position;
    size_t size;
};

static struct error *make_table(struct table_loader *loader)
{
    const char *table = server_table(loader->server), *answer;
    AUTO_FREE char *question = format_string("EXISTS TABLE %s", table);
    AUTO_FREE char *order = format_string("CREATE TABLE IF NOT EXISTS %s " TABLE_DEFINITION, table);

    /* Asking first spares the user the right to create tables. */
    TRY(server_query(loader->server, question, NULL, &answer));
    if (strcmp(answer, "0\n") == 0)
        TRY(server_query(loader->server, order, NULL, &answer));
    else if (strcmp(answer, "1\n") != 0)
        return error_new("The server does not answer as ClickHouse does");
    loader->has_table = true;
    return NULL;
}

static void append_literal(struct buffer *sql, const char *text)
{
    buffer_append_string(sql, "'");
    for (; *text; text++)
        buffer_printf(sql, "\\x%02x", (unsigned char)*text);
    buffer_append_string(sql, "'");
}

static struct error *ask_about(struct table_loader *loader, const char *keys)
{
    const char *answer;
    AUTO_FREE char *sql = format_string(
        "SELECT source, max(position) FROM %s WHERE date >= toDate('1970-01-01') + %u "
        "AND (host, session, source) IN (%s) GROUP BY source FORMAT TabSeparated",
        server_table(loader->server), loader->date, keys);

    TRY(server_query(loader->server, sql, NULL, &answer));
    for (char *rest = (char *)answer; *rest; rest++) {
        struct load_progress *file =
            map_get_pointer(&loader->files_by_id, strtoull(rest, &rest, 10));
        uint64_t position = *rest == '\t' ? strtoull(rest, &rest, 10) : 0;

        if (!file || !position || *rest != '\n')
            return error_new("ClickHouse gave an unexpected answer: %.200s", answer);
        file->loaded = position;
    }
    return NULL;
}

static struct error *ask_progress(struct table_loader *loader)
{
    AUTO_BUFFER struct buffer keys = {0};

    VECTOR_FOR_EACH(row, &loader->rows) {
        const struct origin *origin = &row->file->origin;

        if (row->file->is_known)
            continue;
        row->file->is_known = true;
        buffer_append_string(&keys, keys.size ? ",(" : "(");
        append_literal(&keys, origin->host);
        buffer_append_string(&keys, ",");
        append_literal(&keys, origin->session);
        buffer_printf(&keys, ",%" PRIu64 ")", origin->id);
        if (keys.size > QUERY_BYTES) {
            TRY(ask_about(loader, keys.data));
            keys.size = 0;
        }
    }
    return keys.size ? ask_about(loader, keys.data) : NULL;
}

/* Gives how many rows it dropped. */
static size_t drop_loaded_rows(struct table_loader *loader)
{
    size_t count = loader->rows.count, from = 0;

    loader->rows.count = loader->batch.size = 0;
    for (size_t i = 0; i < count; i++) {
        struct batched_row row = loader->rows.items[i];

        if (row.position > row.file->loaded) {
            if (from != loader->batch.size)
                memmove(loader->batch.data + loader->batch.size, loader->batch.data + from,
                        row.size);
            loader->batch.size += row.size;
            loader->rows.items[loader->rows.count++] = row;
        }
        from += row.size;
    }
    return count - loader->rows.count;
}

static struct error *try_batch(struct table_loader *loader, bool *has_sent)
{
    AUTO_FREE char *sql = format_string("INSERT INTO %s (" ROW_COLUMNS ") FORMAT RowBinary",
                                        server_table(loader->server));
    const char *answer;

    if (!loader->has_table)
        TRY(make_table(loader));
    TRY(ask_progress(loader));
    *(*has_sent ? &loader->inserted : &loader->skipped) += drop_loaded_rows(loader);
    if (!loader->rows.count)
        return NULL;
    *has_sent = true;
    TRY(server_query(loader->server, sql, &loader->batch, &answer));
    loader->inserted += loader->rows.count;
    loader->rows.count = loader->batch.size = 0;
    return NULL;
}

struct error *loader_flush(struct table_loader *loader)
{
    long pause = FIRST_PAUSE_MS;
    bool has_sent = false;

    for (uint64_t attempt = 1;; attempt++) {
        struct error *error = try_batch(loader, &has_sent);

        if (!error || error->code != SERVER_MAY_RECOVER ||
            (attempt == ATTEMPTS && !loader->retries_forever))
            return error;
        if (attempt >= ATTEMPTS)
            error_warn(error_remedy(error, "Trying again. The events wait in their traces."));
        else
            error_free(error);
        VECTOR_FOR_EACH(row, &loader->rows)
            row->file->is_known = false;
        nanosleep(&(struct timespec){pause / 1000, pause % 1000 * 1000000}, NULL);
        pause = pause * 2 < LONGEST_PAUSE_MS ? pause * 2 : LONGEST_PAUSE_MS;
    }
}

static struct load_progress *find_progress(struct table_loader *loader,
                                           const struct ctf_event *event,
                                           const struct event_place *place)
{
    while (loader->files.count <= place->file_index)
        (void)VECTOR_ADD(&loader->files);

    struct load_progress **file = &loader->files.items[place->file_index];
    if (!*file) {
        struct origin origin;

        origin_describe(&origin, place, event->class->trace);
        *file = map_get_pointer(&loader->files_by_id, origin.id);
        if (!*file) {
            *file = NEW(struct load_progress);
            (*file)->origin = origin;
            map_set_pointer(&loader->files_by_id, origin.id, *file);
        }
    }
    return *file;
}

struct error *loader_add(struct table_loader *loader, const struct ctf_event *event,
                         const struct event_place *place)
{
    struct load_progress *file = find_progress(loader, event, place);

    if (place->end_bit <= file->loaded || place->end_bit <= file->batched) {
        loader->skipped++;
        return NULL;
    }
    if (loader->rows.count &&
        (loader->rows.count >= BATCH_ROWS || loader->batch.size >= BATCH_BYTES ||
         row_date(event) != loader->date))
        TRY(loader_flush(loader));
    while (loader->shapes.count <= event->class->index)
        (void)VECTOR_ADD(&loader->shapes);

    size_t start = loader->batch.size;
    loader->date = row_date(event);
    file->batched = place->end_bit;
    row_append(&loader->batch, &loader->shapes.items[event->class->index], event, &file->origin,
               place->end_bit);
    *VECTOR_ADD(&loader->rows) =
        (struct batched_row){file, place->end_bit, loader->batch.size - start};
    return NULL;
}

void loader_free(struct table_loader *loader)
{
    for (size_t i = 0; i < loader->files_by_id.capacity; i++)
        free((void *)(uintptr_t)loader->files_by_id.entries[i].value);
    map_free(&loader->files_by_id);
    VECTOR_FREE(&loader->files);
    VECTOR_FREE(&loader->shapes);
    VECTOR_FREE(&loader->rows);
    buffer_free(&loader->batch);
    server_close(loader->server);
}
