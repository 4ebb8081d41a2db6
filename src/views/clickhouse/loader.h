/*
 * Inserts each event once.
 *
 * The table itself is the record of what has been loaded. A file's rows go in in order, so the
 * highest `position` of its `source` says where to go on. The loader asks for that when it first
 * meets a file, and again after any insert that failed, since a part of it may have taken effect.
 * A batch holds one date: ClickHouse commits each partition's rows apart, in no promised order.
 */
#pragma once

#include "base/map.h"
#include "views/clickhouse/row.h"
#include "views/clickhouse/server.h"

struct table_loader {
    struct clickhouse_server *server;
    bool retries_forever;
    uint64_t inserted, skipped; /* events that this run has sent, and found already there */

    bool has_table;
    VECTOR(struct row_shape) shapes;      /* by class */
    VECTOR(struct load_progress *) files; /* by the reader's index; copies of a file share one */
    struct map files_by_id;
    struct buffer batch;
    VECTOR(struct batched_row) rows;
    uint16_t date;
};

MUST_CHECK struct error *loader_add(struct table_loader *loader, const struct ctf_event *event,
                                    const struct event_place *place);
/* Sends the batch. Its first call makes the table if that is missing. */
MUST_CHECK struct error *loader_flush(struct table_loader *loader);
/* Frees what the loader holds, the server too. */
void loader_free(struct table_loader *loader);
