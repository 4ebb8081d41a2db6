/* A relay's URL. What parses has a host, and a path with no empty name. */
#include "fuzz.h"

#include "base/url.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = copy_bytes(data, size);
    AUTO_URL struct url url = {0};
    AUTO(error_free) struct error *error = url_parse(text, 1, &url);

    if (!error && (!*url.host || *url.path == '/' || strstr(url.path, "//")))
        abort();
    return 0;
}
