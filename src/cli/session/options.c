#include "cli/session/options.h"

#include "base/list.h"
#include "base/prefix.h"
#include "config/destination.h"
#include "config/probe_location.h"

const struct logging_domain *chosen_logging_domain(const struct arguments *arguments)
{
    VECTOR_FOR_EACH(domain, &logging_domains)
        if (option_given(arguments, rule_kind_names[domain->kind]))
            return domain;
    return NULL;
}

struct error *choose_domain(const struct arguments *arguments, enum domain *domain)
{
    TRY(options_exclusive(arguments, "userspace", "kernel", "jul", "log4j", "log4j2", "python",
                          NULL));
    *domain = DOMAIN_USER;
    if (chosen_logging_domain(arguments))
        return NULL;
    FOR_EACH_DOMAIN(each) {
        *domain = each;
        if (option_given(arguments, domain_names[each]))
            return NULL;
    }
    return error_remedy(error_new("Please specify a domain"), "Give --userspace or --kernel.");
}

struct error *split_list(const char *list, const char *what, string_vector *items)
{
    const size_t before = items->count;

    list_split(list ?: "", ",", items);
    return items->count > before ? NULL : error_new("Missing %s", what);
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

/* The daemon has neither this folder nor this PATH. */
static struct error *find_binary(char **binary)
{
    AUTO_FREE char *typed = TAKE(*binary);
    AUTO_FREE char *path =
        access(typed, F_OK) == 0 ? copy_string(typed) : find_program(typed, getenv("PATH"));

    if (path)
        return absolute_path(path, binary);
    return error_remedy(error_new("There is no program %s here or on PATH", typed),
                        "Give the path of the program or library.");
}

struct error *choose_probe_location(enum rule_kind kind, const char *typed, char **location)
{
    AUTO_LOCATION struct probe_location parts = {0};

    TRY(probe_location_parse(kind, typed, &parts));
    if (parts.binary)
        TRY(find_binary(&parts.binary));
    *location = probe_location_format(&parts);
    return NULL;
}

struct error *choose_trace_format(const char *name, enum trace_format *format)
{
    for (enum trace_format known = 0; name && trace_format_names[known]; known++) {
        if (strcasecmp(name, trace_format_names[known]) == 0) {
            *format = known;
            return NULL;
        }
    }
    return name ? error_remedy(error_new("There is no trace format `%s`", name),
                               "Give ctf-1.8, ctf-2 or default.")
                : NULL;
}
