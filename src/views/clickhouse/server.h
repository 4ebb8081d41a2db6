/* A ClickHouse server, through its HTTP interface. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The `code` of an error that trying again may get past. */
enum {
    SERVER_MAY_RECOVER = 1
};

struct clickhouse_server;

/*
 * `address` is clickhouse[s]://HOST[:PORT][/DATABASE[/TABLE]]. The user and password are in the
 * file, or if that is NULL, in the environment.
 *
 * All queries take their id from `job`. ClickHouse runs one query of an id at a time, so a query
 * cannot overtake an earlier one whose answer was lost, even one of a process that was killed.
 */
MUST_CHECK struct error *server_open(const char *address, const char *credentials_path,
                                     const char *job, struct clickhouse_server **server);
void server_close(struct clickhouse_server *server);
DEFINE_CLEANUP(struct clickhouse_server *, server_close)

/* Quoted for SQL, with its database. */
const char *server_table(const struct clickhouse_server *server);

/* `data` is what an INSERT inserts, or NULL. `*answer` lasts until the next query. */
MUST_CHECK struct error *server_query(struct clickhouse_server *server, const char *sql,
                                      const struct buffer *data, const char **answer);
