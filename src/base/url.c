#include "base/url.h"

#include "base/starts_with.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

static const char *after_scheme(const char *text)
{
    static const char *const schemes[] = {"net://", "net4://", "net6://",
                                          "tcp://", "tcp4://", "tcp6://"};

    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (starts_with(text, schemes[i]))
            return text + strlen(schemes[i]);
    return NULL;
}

bool is_network_url(const char *text)
{
    return after_scheme(text);
}

static bool parse_port(const char *text, uint64_t *port)
{
    return parse_count(text, port) && *port && *port <= UINT16_MAX;
}

static struct error *parse_authority(char *text, uint64_t port, struct url *url)
{
    char *host = text, *ports = text;
    uint64_t data_port;

    if (*text == '[') {
        host = strsep(&ports, "]") + 1;
        if (!ports || (*ports && *ports != ':'))
            return error_new("its IPv6 address is not of the form [ADDRESS]");
    }
    strsep(&ports, ":");
    if (!*host)
        return error_new("it names no host (an IPv6 address goes in square brackets)");

    const char *first = strsep(&ports, ":");

    if ((first && !parse_port(first, &port)) || (ports && !parse_port(ports, &data_port)))
        return error_new("a port is a number from 1 to 65535");
    url->host = copy_string(host);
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

    AUTO_FREE char *copy = copy_string(after_scheme(text));
    char *settings = copy, *path = strsep(&settings, "?"), *authority = strsep(&path, "/");
    AUTO_FREE char *joined = allocate(strlen(text), 1);
    char *end = joined;

    for (const char *name; (name = strsep(&path, "/"));)
        if (*name)
            end = stpcpy(stpcpy(end, *joined ? "/" : ""), name);
    url->path = TAKE(joined);
    TRY(parse_authority(authority, default_port, url));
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
