#include "base/url.h"

#include "base/starts_with.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

bool is_network_url(const char *text)
{
    static const char *const schemes[] = {"net://", "net4://", "net6://",
                                          "tcp://", "tcp4://", "tcp6://"};

    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (starts_with(text, schemes[i]))
            return true;
    return false;
}

struct url_parts url_split(const char *text)
{
    const char *start = strstr(text, "://") + 3;
    const size_t length = strcspn(start, "/?");
    char *host = copy_bytes(start, length), *ports = *host == '[' ? strchrnul(host, ']') : host;

    strsep(&ports, ":");

    const char *port = strsep(&ports, ":");

    return (struct url_parts){host, port, ports, start + length};
}

static bool parse_port(const char *text, uint64_t *port)
{
    return !text || (parse_count(text, port) && *port && *port <= UINT16_MAX);
}

static struct error *parse_authority(const struct url_parts *parts, uint64_t port, struct url *url)
{
    const bool is_ipv6 = *parts->host == '[';

    if (is_ipv6 && strcmp(strchrnul(parts->host, ']'), "]") != 0)
        return error_new("its IPv6 address is not of the form [ADDRESS]");
    url->host = copy_bytes(parts->host + is_ipv6, strlen(parts->host) - 2 * is_ipv6);
    if (!*url->host)
        return error_new("it names no host (an IPv6 address goes in square brackets)");
    if (!parse_port(parts->port, &port) || !parse_port(parts->data_port, &(uint64_t){0}))
        return error_new("a port is a number from 1 to 65535");
    snprintf(url->port, sizeof url->port, "%hu", (uint16_t)port);
    return NULL;
}

static struct error *parse_settings(char *settings, struct url *url)
{
    for (char *value; (value = strsep(&settings, "&"));) {
        const char *name = strsep(&value, "=");

        if (strcmp(name, "spool") == 0) {
            if (!value || !parse_size(value, &url->spool_size) || !url->spool_size)
                return error_new("spool needs a size, such as spool=1G");
        } else if (strcmp(name, "tls") == 0) {
            if (!value || *value != '/')
                return error_new("tls needs the absolute path of a folder");
            free(url->tls_folder);
            url->tls_folder = copy_string(value);
        } else {
            return error_new("its settings are spool and tls, not \"%s\"", name);
        }
    }
    return NULL;
}

static struct error *parse(const char *text, uint16_t default_port, struct url *url)
{
    if (!is_network_url(text))
        return error_new("it does not start with net:// or tcp://");

    const struct url_parts parts = url_split(text);
    AUTO_FREE char *host = parts.host, *rest = copy_string(parts.rest);
    char *settings = rest, *path = strsep(&settings, "?");
    AUTO_FREE char *joined = allocate(strlen(text), 1);
    char *end = joined;

    for (const char *name; (name = strsep(&path, "/"));)
        if (*name)
            end = stpcpy(stpcpy(end, *joined ? "/" : ""), name);
    url->path = TAKE(joined);
    TRY(parse_authority(&parts, default_port, url));
    return parse_settings(settings, url);
}

struct error *url_parse(const char *text, uint16_t default_port, struct url *url)
{
    *url = (struct url){0};
    return error_prefix(parse(text, default_port, url), "Cannot use the URL %s", text);
}

void url_free(struct url *url)
{
    free(TAKE(url->host));
    free(TAKE(url->path));
    free(TAKE(url->tls_folder));
}

struct error *url_resolve(const struct url *url, struct addrinfo **addresses)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(url->host, url->port, &hints, addresses);

    return status ? error_new("Cannot find the host %s: %s", url->host, gai_strerror(status))
                  : NULL;
}
