#include "config/url.h"

#include "base/starts_with.h"
#include "config/refusal.h"

#include <stdbool.h>
#include <string.h>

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

static bool has_scheme(const char *text, const char *scheme)
{
    return starts_with(text, scheme) && strncmp(text + strlen(scheme), "://", 3) == 0;
}

struct error *destination_parse(const char *text, char **destination)
{
    static const char *const relay_schemes[] = {"net", "net4", "net6", "tcp", "tcp4", "tcp6"};
    size_t scheme_length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");

    if (strlen(text) >= 4096)
        return REFUSE(REFUSED_LIMIT, "A destination cannot be longer than 4,095 bytes");
    if (has_scheme(text, "file"))
        return absolute_path(text + strlen("file://"), destination);
    if (strncmp(text + scheme_length, "://", 3) != 0)
        return absolute_path(text, destination);
    for (size_t i = 0; i < COUNT_OF(relay_schemes); i++) {
        if (has_scheme(text, relay_schemes[i])) {
            *destination = copy_string(text);
            return NULL;
        }
    }
    return error_remedy(REFUSE(REFUSED_INVALID, "Cannot send traces to %s", text),
                        "Give a path, file://PATH or net://HOST[:PORT][/FOLDER].");
}

/* Each is a piece of the URL. */
struct relay_url {
    struct url_piece {
        const char *text;
        int length;
    } host, port, data_port;
    const char *rest; /* the folder and the options */
};

static struct url_piece take_port(const char **at, const char *usual)
{
    struct url_piece port = {*at + 1, **at == ':' ? (int)strcspn(*at + 1, ":/?") : 0};

    if (**at == ':')
        *at += 1 + port.length;
    return port.length ? port : (struct url_piece){usual, (int)strlen(usual)};
}

static struct relay_url split(const char *url, const char *usual_port)
{
    const char *host = strstr(url, "://") + 3;
    const char *at = *host == '[' ? strchrnul(host, ']') : host;
    struct relay_url parts;

    at += strcspn(at, ":/?");
    parts.host = (struct url_piece){host, (int)(at - host)};
    parts.port = take_port(&at, usual_port);
    parts.data_port = take_port(&at, DATA_PORT);
    parts.rest = at;
    return parts;
}

#define PIECE(piece) (piece).length, (piece).text

struct error *destination_join(const char *control_url, const char *data_url, char **destination)
{
    if (!control_url || !data_url || !strstr(control_url, "://") || !strstr(data_url, "://") ||
        strncmp(control_url, "tcp", 3) != 0 || strncmp(data_url, "tcp", 3) != 0)
        return error_remedy(REFUSE(REFUSED_INVALID, "A control URL and a data URL go together"),
                            "Give both as tcp://HOST:PORT.");

    struct relay_url control = split(control_url, CONTROL_PORT), data = split(data_url, DATA_PORT);

    if (control.host.length != data.host.length ||
        memcmp(control.host.text, data.host.text, data.host.length) != 0)
        return REFUSE(REFUSED_INVALID, "The control URL and the data URL must name one host");
    *destination =
        format_string("%s://%.*s:%.*s:%.*s%s", control_url[3] == '6' ? "net6" : "net",
                      PIECE(control.host), PIECE(control.port), PIECE(data.port), control.rest);
    return NULL;
}

void destination_split(const char *destination, char **control_url, char **data_url)
{
    struct relay_url url = split(destination, CONTROL_PORT);
    const char *scheme = destination[3] == '6' || *url.host.text == '[' ? "tcp6" : "tcp4";

    *control_url = format_string("%s://%.*s:%.*s%s", scheme, PIECE(url.host), PIECE(url.port),
                                 *url.rest ? url.rest : "/");
    *data_url = format_string("%s://%.*s:%.*s/", scheme, PIECE(url.host), PIECE(url.data_port));
}

void relay_address_parse(const char *url, struct relay_address *address)
{
    struct relay_url parts = split(url, CONTROL_PORT);

    *address = (struct relay_address){
        .host = copy_bytes(parts.host.text, parts.host.length),
        .folder = parts.rest + (*parts.rest == '/'),
        .control_port = strtoul(parts.port.text, NULL, 10),
        .data_port = strtoul(parts.data_port.text, NULL, 10),
    };
}
