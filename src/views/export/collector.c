#include "views/export/collector.h"

#include "base/starts_with.h"
#include "base/units.h"

#include <curl/curl.h>
#include <json.h>
#include <sys/param.h>

#define HEADERS_VARIABLE "OTEL_EXPORTER_OTLP_HEADERS"

enum {
    CONNECT_SECONDS = 10,
    POST_SECONDS = 60,
    MOST_TRIES = 6,
    FIRST_WAIT_MS = 500,
    LONGEST_WAIT_SECONDS = 300,
    MOST_ANSWER_BYTES = 4 << 20,
};

struct collector {
    CURL *curl;
    struct curl_slist *headers;
    char *url;
    struct buffer answer;
    char failure[CURL_ERROR_SIZE];
    uint64_t rejected;
    char *remark; /* the first that came with a success */
};

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)
DEFINE_CLEANUP(json_object *, json_object_put)

static struct error *parse_address(struct collector *collector, const char *address)
{
    AUTO(curl_url_cleanup) CURLU *url = curl_url();
    AUTO(curl_free) char *host = NULL;
    AUTO(curl_free) char *port = NULL;
    AUTO(curl_free) char *path = NULL;

    /* The address is not repeated here, since it may hold a password. */
    if (strpbrk(address, "@?#"))
        return error_remedy(error_new("The address may hold no user, password or parameter"),
                            "Put a token in " HEADERS_VARIABLE ", as NAME=VALUE.");
    if (curl_url_set(url, CURLUPART_URL, address, CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_HOST, &host, 0) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_PATH, &path, 0) != CURLUE_OK)
        return error_remedy(error_new("\"%s\" is not a collector's address", address),
                            "Write otlp://HOST[:PORT][/PATH], or otlps:// for TLS.");
    curl_url_get(url, CURLUPART_PORT, &port, 0);
    collector->url =
        format_string("%s://%s:%s%s", starts_with(address, "otlps:") ? "https" : "http", host,
                      port ?: "4318", path[1] ? path : "/v1/traces");
    return NULL;
}

static char *trimmed(char *text)
{
    char *end = strchr(text += strspn(text, " \t"), '\0');

    while (end > text && strchr(" \t\r\n", end[-1]))
        *--end = '\0';
    return text;
}

/* NAME=VALUE pairs with commas between them, whose values are encoded as in a URL. */
static struct error *add_users_headers(struct collector *collector)
{
    AUTO_FREE char *list = copy_string(getenv(HEADERS_VARIABLE));

    for (char *rest = list, *pair; (pair = strsep(&rest, ","));) {
        const char *name = trimmed(strsep(&pair, "="));
        int length = 0;
        AUTO(curl_free)
        char *value = pair ? curl_easy_unescape(collector->curl, trimmed(pair), 0, &length) : NULL;

        if (!*name && !pair)
            continue;
        if (!value || !*name || strpbrk(name, " :\r\n") || strcspn(value, "\r\n") < (size_t)length)
            return error_remedy(error_new(HEADERS_VARIABLE " is not a list of headers"),
                                "Write NAME=VALUE,NAME=VALUE.");

        AUTO_FREE char *header = format_string("%s: %s", name, value);
        collector->headers = curl_slist_append(collector->headers, header);
    }
    return NULL;
}

static size_t keep_answer(char *bytes, size_t size, size_t count, void *answer)
{
    if (((struct buffer *)answer)->size > MOST_ANSWER_BYTES)
        return 0;
    buffer_append(answer, bytes, size * count);
    return size * count;
}

struct error *collector_open(const char *address, struct collector **opened)
{
    AUTO(collector_close) struct collector *collector = NEW(struct collector);
    CURL *curl = collector->curl = curl_easy_init();

    if (!curl)
        return error_new("Cannot start libcurl");
    TRY(parse_address(collector, address));
    collector->headers = curl_slist_append(NULL, "Content-Type: application/json");
    /* libcurl would wait a second for leave to send a large body, which not all servers give. */
    collector->headers = curl_slist_append(collector->headers, "Expect:");
    TRY(add_users_headers(collector));
    if (getenv("CURL_CA_BUNDLE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("CURL_CA_BUNDLE"));
    curl_easy_setopt(curl, CURLOPT_URL, collector->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, collector->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sillage/" SILLAGE_RELEASE);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)POST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, collector->failure);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &collector->answer);
    /* On a kept connection that closes, libcurl would send the spans a second time, unasked. */
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
    *opened = TAKE(collector);
    return NULL;
}

void collector_close(struct collector *collector)
{
    if (!collector)
        return;
    curl_easy_cleanup(collector->curl);
    curl_slist_free_all(collector->headers);
    buffer_free(&collector->answer);
    free(collector->url);
    free(collector->remark);
    free(collector);
}

static void note_success(struct collector *collector)
{
    AUTO(json_object_put) json_object *answer = json_tokener_parse(collector->answer.data);
    const json_object *part = json_object_object_get(answer, "partialSuccess");
    const char *remark = json_object_get_string(json_object_object_get(part, "errorMessage"));

    collector->rejected += json_object_get_uint64(json_object_object_get(part, "rejectedSpans"));
    if (remark && *remark && !collector->remark)
        collector->remark = format_string("%.400s", remark);
}

static struct error *explain_refusal(const struct collector *collector, long status)
{
    AUTO(json_object_put) json_object *answer = json_tokener_parse(collector->answer.data);
    const char *said =
        json_object_get_string(json_object_object_get(answer, "message")) ?: collector->answer.data;
    struct error *error =
        error_new("The collector at %s answered %ld%s%.*s", collector->url, status,
                  *said ? ": " : "", (int)MIN(strcspn(said, "\r\n"), 400), said);

    if (status == 401 || status == 403)
        return error_remedy(error, "Put its token in " HEADERS_VARIABLE ", as NAME=VALUE.");
    if (status == 404 || status == 415 || status / 100 == 3)
        return error_remedy(error,
                            "Give the port and path at which it takes OTLP's JSON over HTTP.");
    return error;
}

static struct error *post_once(struct collector *collector, long *status)
{
    collector->answer.size = 0;
    buffer_append_string(&collector->answer, "");

    const CURLcode result = curl_easy_perform(collector->curl);
    curl_easy_getinfo(collector->curl, CURLINFO_RESPONSE_CODE, status);
    if (result == CURLE_OK)
        return NULL;
    return error_remedy(
        error_new("Cannot reach the collector at %s: %s", collector->url,
                  *collector->failure ? collector->failure : curl_easy_strerror(result)),
        result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE
            ? "Name its certificate authority's file in CURL_CA_BUNDLE."
            : "Check that it is running, and that this is its port for HTTP, not for gRPC.");
}

struct error *collector_post(struct collector *collector, const struct buffer *json)
{
    curl_easy_setopt(collector->curl, CURLOPT_POSTFIELDS, json->data);
    curl_easy_setopt(collector->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)json->size);
    for (int tries = 1;; tries++) {
        curl_off_t asked_seconds = 0;
        long status = 0;

        TRY(post_once(collector, &status));
        if (status / 100 == 2) {
            note_success(collector);
            return NULL;
        }
        curl_easy_getinfo(collector->curl, CURLINFO_RETRY_AFTER, &asked_seconds);
        if ((status != 429 && (status < 502 || status > 504)) || tries == MOST_TRIES ||
            asked_seconds > LONGEST_WAIT_SECONDS)
            return explain_refusal(collector, status);

        const long wait_ms =
            asked_seconds > 0 ? asked_seconds * 1000 : FIRST_WAIT_MS << (tries - 1);
        error_warn(error_new("The collector answered %ld; trying again in %s", status,
                             show_duration(wait_ms * 1000000ULL).text));
        nanosleep(&(struct timespec){wait_ms / 1000, wait_ms % 1000 * 1000000}, NULL);
    }
}

struct error *collector_finish(const struct collector *collector, uint64_t span_count)
{
    if (collector->rejected)
        return error_new("The collector rejected %s of %s spans: %s",
                         show_count(collector->rejected).text, show_count(span_count).text,
                         collector->remark ?: "it gave no reason");
    if (collector->remark)
        error_warn(error_new("The collector says: %s", collector->remark));
    return NULL;
}
