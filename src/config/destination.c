#include "config/destination.h"

#include "base/starts_with.h"
#include "base/url.h"
#include "config/config.h"
#include "config/refusal.h"

#define CONTROL_PORT "5342"
#define DATA_PORT "5343"

struct error *absolute_path(const char *path, char **absolute)
{
    if (!*path)
        return REFUSE(REFUSED_INVALID, "A path cannot be empty");
    if ((*absolute = realpath(path, NULL)))
        return NULL;
    if (!strchr(path, '/') && (strcmp(path, ".") == 0 || strcmp(path, "..") == 0))
        return error_system(errno, "Cannot find the current folder");

    AUTO_FREE char *parent = copy_string(path), *resolved = NULL;
    char *slash = strrchr(parent, '/');
    const char *last = slash ? slash + 1 : parent;

    if (slash)
        *slash = '\0';
    TRY(absolute_path(!slash ? "." : *parent ? parent : "/", &resolved));
    if (!*last || strcmp(last, ".") == 0)
        *absolute = TAKE(resolved);
    else
        *absolute = format_string("%s/%s", resolved[1] ? resolved : "", last);
    return NULL;
}

struct error *destination_parse(const char *text, char **destination)
{
    size_t scheme_length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");

    if (strlen(text) >= 4096)
        return REFUSE(REFUSED_LIMIT, "A destination cannot be longer than 4,095 bytes");
    if (starts_with(text, "file://"))
        return absolute_path(text + strlen("file://"), destination);
    if (strncmp(text + scheme_length, "://", 3) != 0)
        return absolute_path(text, destination);
    if (!is_network_url(text))
        return error_remedy(REFUSE(REFUSED_INVALID, "Cannot send traces to %s", text),
                            "Give a path, file://PATH or net://HOST[:PORT][/FOLDER].");
    *destination = copy_string(text);
    return NULL;
}

static const char *port_or(const char *port, const char *usual)
{
    return port && *port ? port : usual;
}

struct error *destination_join(const char *control_url, const char *data_url, char **destination)
{
    if (!control_url || !data_url || !strstr(control_url, "://") || !strstr(data_url, "://") ||
        !starts_with(control_url, "tcp") || !starts_with(data_url, "tcp"))
        return error_remedy(REFUSE(REFUSED_INVALID, "A control URL and a data URL go together"),
                            "Give both as tcp://HOST:PORT.");

    const struct url_parts control = url_split(control_url), data = url_split(data_url);
    AUTO_FREE char *host = control.host, *data_host = data.host;

    if (strcmp(host, data_host) != 0)
        return REFUSE(REFUSED_INVALID, "The control URL and the data URL must name one host");
    *destination = format_string("%s://%s:%s:%s%s", control_url[3] == '6' ? "net6" : "net", host,
                                 port_or(control.port, CONTROL_PORT), port_or(data.port, DATA_PORT),
                                 control.rest);
    return NULL;
}

void destination_split(const char *destination, char **control_url, char **data_url)
{
    if (!destination_is_remote(destination)) {
        *control_url = copy_string(destination);
        *data_url = NULL;
        return;
    }

    const struct url_parts url = url_split(destination);
    AUTO_FREE char *host = url.host;
    const char *scheme = destination[3] == '6' || *host == '[' ? "tcp6" : "tcp4";

    *control_url = format_string("%s://%s:%s%s", scheme, host, port_or(url.port, CONTROL_PORT),
                                 *url.rest ? url.rest : "/");
    *data_url = format_string("%s://%s:%s/", scheme, host, port_or(url.data_port, DATA_PORT));
}

void relay_address_parse(const char *url, struct relay_address *address)
{
    const struct url_parts parts = url_split(url);

    *address = (struct relay_address){
        .host = parts.host,
        .folder = parts.rest + (*parts.rest == '/'),
        .control_port = strtoul(port_or(parts.port, CONTROL_PORT), NULL, 10),
        .data_port = strtoul(port_or(parts.data_port, DATA_PORT), NULL, 10),
    };
}
