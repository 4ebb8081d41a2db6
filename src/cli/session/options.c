#include "cli/session/options.h"

#include "config/url.h"

struct error *choose_domain(const struct arguments *arguments, enum domain *domain)
{
    TRY(options_exclusive(arguments, "userspace", "kernel", NULL));
    *domain = option_given(arguments, "kernel") ? DOMAIN_KERNEL : DOMAIN_USER;
    if (option_given(arguments, domain_names[*domain]))
        return NULL;
    return error_remedy(error_new("Please specify a domain"), "Give --userspace or --kernel.");
}

const char *domain_label(enum domain domain)
{
    return domain == DOMAIN_KERNEL ? "Kernel" : "ust";
}

struct error *split_list(const char *list, const char *what, string_vector *items)
{
    AUTO_BUFFER struct buffer item = {0};
    size_t before = items->count;

    for (const char *at = list ?: "";; at++) {
        if (*at && *at != ',') {
            at += at[0] == '\\' && at[1] == ',';
            if (item.size || *at != ' ')
                buffer_append(&item, at, 1);
            continue;
        }
        while (item.size && item.data[item.size - 1] == ' ')
            item.data[--item.size] = '\0';
        if (item.size)
            *VECTOR_ADD(items) = buffer_take(&item);
        if (!*at)
            return items->count > before ? NULL : error_new("Missing %s", what);
    }
}

struct error *choose_destination(const struct arguments *arguments, const char *other,
                                 char **destination)
{
    const char *control_url = option_value(arguments, "ctrl-url");
    const char *data_url = option_value(arguments, "data-url");

    if (!control_url && !data_url)
        return other ? destination_parse(other, destination) : NULL;
    if (other)
        return error_new("Give %s or --ctrl-url and --data-url, not both", other);
    return destination_join(control_url, data_url, destination);
}
