#include "views/clickhouse/server.h"

#include "base/hash.h"
#include "base/starts_with.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define ADDRESS_FORM "Write clickhouse://HOST[:PORT][/DATABASE[/TABLE]], or clickhouses:// for TLS."

enum {
    CONNECT_SECONDS = 10,
    QUERY_SECONDS = 300,
    MOST_ANSWER_BYTES = 16 << 20,
    MOST_QUOTED_ANSWER = 400,
};

struct clickhouse_server {
    CURL *curl;
    char *origin; /* http://HOST:PORT */
    char *table;
    uint64_t query_id;
    struct buffer answer;
    char failure[CURL_ERROR_SIZE];
};

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)
DEFINE_CLEANUP(FILE *, fclose)

static bool is_name(const char *name)
{
    return !name[strspn(name, NAME_CHARACTERS)];
}

static struct error *parse_address(struct clickhouse_server *server, const char *address)
{
    bool is_secure = starts_with(address, "clickhouses://");
    AUTO(curl_url_cleanup) CURLU *url = curl_url();
    AUTO(curl_free) char *host = NULL;
    AUTO(curl_free) char *port = NULL;
    AUTO(curl_free) char *path = NULL;

    /* The address is not repeated here, since it may hold a password. */
    if (strpbrk(address, "@?#"))
        return error_remedy(error_new("The address may hold no user, password or parameter"),
                            "Set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or use --credentials.");
    if ((!is_secure && !starts_with(address, "clickhouse://")) ||
        curl_url_set(url, CURLUPART_URL, address, CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_HOST, &host, 0) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_PATH, &path, 0) != CURLUE_OK)
        return error_remedy(error_new("\"%s\" is not a ClickHouse address", address), ADDRESS_FORM);
    curl_url_get(url, CURLUPART_PORT, &port, 0);

    char *rest = path + 1;
    const char *database = strsep(&rest, "/"), *table = strsep(&rest, "/") ?: "";
    if ((rest && *rest) || !is_name(database) || !is_name(table))
        return error_remedy(error_new("\"%s\" does not name a database and a table in letters, "
                                      "digits, - and _",
                                      address),
                            ADDRESS_FORM);
    server->origin = format_string("%s://%s:%s", is_secure ? "https" : "http", host,
                                   port
                                       ?: is_secure ? "8443"
                                                    : "8123");
    server->table =
        format_string("`%s`.`%s`", *database ? database : "default", *table ? table : "events");
    return NULL;
}

static struct error *read_credentials(CURL *curl, const char *path)
{
    AUTO(fclose) FILE *file = fopen(path, "re");
    char text[4096];

    if (!file)
        return error_system(errno, "Cannot read %s", path);

    size_t size = fread(text, 1, sizeof text - 1, file);
    if (ferror(file))
        return error_system(errno, "Cannot read %s", path);
    while (size && (text[size - 1] == '\n' || text[size - 1] == '\r'))
        size--;
    text[size] = '\0';

    char *password = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    bool is_one_line = feof(file) && strcspn(text, "\r\n") == size;
    const char *user = strsep(&password, ":");
    if (!password || !is_one_line)
        return error_remedy(error_new("%s does not hold credentials", path),
                            "Write one line of UTF-8, USER:PASSWORD.");
    curl_easy_setopt(curl, CURLOPT_USERNAME, user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, password);
    return NULL;
}

static size_t collect(char *bytes, size_t size, size_t count, void *buffer)
{
    struct buffer *answer = buffer;

    if (answer->size > MOST_ANSWER_BYTES)
        return 0;
    buffer_append(answer, bytes, size * count);
    return size * count;
}

struct error *server_open(const char *address, const char *credentials_path, const char *job,
                          struct clickhouse_server **opened)
{
    AUTO(server_close) struct clickhouse_server *server = NEW(struct clickhouse_server);
    CURL *curl = server->curl = curl_easy_init();
    const char *authorities = getenv("CURL_CA_BUNDLE");

    if (!curl)
        return error_new("Cannot start libcurl");
    TRY(parse_address(server, address));
    if (credentials_path) {
        TRY(read_credentials(curl, credentials_path));
    } else {
        curl_easy_setopt(curl, CURLOPT_USERNAME, getenv("CLICKHOUSE_USER") ?: "default");
        curl_easy_setopt(curl, CURLOPT_PASSWORD, getenv("CLICKHOUSE_PASSWORD") ?: "");
    }
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)QUERY_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, server->failure);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &server->answer);

    AUTO_FREE char *whole_job = format_string("%s %s", server->table, job);
    server->query_id = hash_bytes(whole_job, strlen(whole_job));
    *opened = TAKE(server);
    return NULL;
}

void server_close(struct clickhouse_server *server)
{
    if (!server)
        return;
    curl_easy_cleanup(server->curl);
    free(server->origin);
    free(server->table);
    buffer_free(&server->answer);
    free(server);
}

const char *server_table(const struct clickhouse_server *server)
{
    return server->table;
}

static struct error *explain_refusal(const struct clickhouse_server *server, long status)
{
    const char *answer = server->answer.data;
    size_t length = strcspn(answer, "\r\n");
    struct error *error =
        error_new("ClickHouse at %s answered %ld: %.*s", server->origin, status,
                  (int)(length < MOST_QUOTED_ANSWER ? length : MOST_QUOTED_ANSWER), answer);

    if (status == 401 || status == 403)
        return error_remedy(error, "Check CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or the file "
                                   "given to --credentials, and that user's rights.");
    return status >= 500 || status == 408 || status == 429 ? error_code(error, SERVER_MAY_RECOVER)
                                                           : error;
}

static struct error *send_query(struct clickhouse_server *server, const char *sql,
                                const struct buffer *data, const char *settings,
                                const char **answer)
{
    CURL *curl = server->curl;
    AUTO(curl_free) char *escaped = data ? curl_easy_escape(curl, sql, 0) : NULL;
    /* Success is to mean that every shard has the rows, and that the whole answer was made. */
    AUTO_FREE char *url = format_string(
        "%s/?query_id=sillage-%016" PRIx64 "&wait_end_of_query=1&insert_distributed_sync=1%s%s%s",
        server->origin, server->query_id, settings, data ? "&query=" : "", escaped ?: "");
    long status = 0;

    server->answer.size = 0;
    buffer_append_string(&server->answer, "");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, data ? data->data : sql);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     (curl_off_t)(data ? data->size : strlen(sql)));
    /*
     * libcurl would send a request again, unasked, if a kept connection closed before it answered.
     * That could insert the rows twice.
     */
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)(data != NULL));

    CURLcode result = curl_easy_perform(curl);
    if (result != CURLE_OK) {
        struct error *error =
            error_new("Cannot reach ClickHouse at %s: %s", server->origin,
                      *server->failure ? server->failure : curl_easy_strerror(result));

        if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
            return error_remedy(error, "Name its certificate authority's file in CURL_CA_BUNDLE.");
        return error_code(error_remedy(error, "Check that it is running, and that this is the port "
                                              "of its HTTP interface."),
                          SERVER_MAY_RECOVER);
    }
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    *answer = server->answer.data;
    return status == 200 ? NULL : explain_refusal(server, status);
}

/*
 * A profile may have inserts answered once they are buffered, and rows that are then dropped would
 * be skipped for good. An older server refuses the settings that prevent it, and a server may be
 * upgraded while it is followed, so each insert asks first.
 */
struct error *server_query(struct clickhouse_server *server, const char *sql,
                           const struct buffer *data, const char **answer)
{
    const char *settings = "";

    if (data) {
        TRY(send_query(server,
                       "SELECT count() FROM system.settings WHERE name = 'wait_for_async_insert'",
                       NULL, "", answer));
        if (strcmp(*answer, "0\n") != 0)
            settings = "&async_insert=0&wait_for_async_insert=1";
    }
    return send_query(server, sql, data, settings, answer);
}
