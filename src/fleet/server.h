/* A ClickHouse server, through its HTTP interface. */
#pragma once

#include "error/error.h"
#include "memory/buffer.h"

/* The `code` of an error that trying again may get past. */
enum {
    SERVER_MAY_RECOVER = 1
};

struct server;

/*
 * `address` is clickhouse[s]://HOST[:PORT][/DATABASE[/TABLE]]. The user and password are in the
 * file, or if that is NULL, in the environment.
 *
 * All queries take their id from `job`. ClickHouse runs one query of an id at a time, so a query
 * cannot overtake an earlier one whose answer was lost, even one of a process that was killed.
 */
MUST_CHECK struct error *server_open(const char *address, const char *credentials_path,
                                     const char *job, struct server **server);
void server_close(struct server *server);
DEFINE_CLEANUP(struct server *, server_close)

/* Quoted for SQL, with its database. */
const char *server_table(const struct server *server);

/* `data` is what an INSERT inserts, or NULL. `*answer` lasts until the next query. */
MUST_CHECK struct error *server_query(struct server *server, const char *sql,
                                      const struct buffer *data, const char **answer);
