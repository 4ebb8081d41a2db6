#include "cli/result.h"

#include "base/escape.h"
#include "base/starts_with.h"

#include <stdio.h>

#define MI_NAMESPACE "https://lttng.org/xml/ns/lttng-mi"
#define MI_ATTRIBUTES(version)                                                            \
    " xmlns=\"" MI_NAMESPACE "\" xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"" \
    " xsi:schemaLocation=\"" MI_NAMESPACE                                                 \
    " https://lttng.org/xml/schemas/lttng-mi/4/lttng-mi-" version                         \
    ".xsd\" schemaVersion=\"" version "\""

enum {
    JSON_VERSION = 1
};

static struct element output = {.name = "output"}, warnings = {"warnings", .kind = ELEMENT_LIST};

void say(const char *format, ...)
{
    AUTO_BUFFER struct buffer line = {0};
    va_list arguments;

    if (general.quiet || general.format != FORMAT_TEXT)
        return;
    va_start(arguments, format);
    AUTO_FREE char *text = vformat_string(format, arguments);
    va_end(arguments);
    escape_for_terminal(&line, text, strlen(text));
    puts(line.data ?: "");
}

static void add_error(struct element *parent, const char *name, const struct error *error)
{
    struct element *element = add_object(parent, name);

    add_text(element, "cause", error->cause);
    if (error->remedy)
        add_text(element, "remedy", error->remedy);
}

void warn(const struct error *warning)
{
    add_error(&warnings, "warning", warning);
    fflush(stdout);
    if (!general.quiet)
        error_print(warning, "Warning");
}

struct element *result(void)
{
    return &output;
}

/* A result names the oldest schema that it fits, so older scripts see the version that they know.
 */
static bool needs_later_schema(const struct element *element)
{
    static const char *const later[] = {
        "action_increment_map_value",
        "allocation_policy",
        "data_stream_info_sets",
        "event_rule_log4j2_logging",
        "map_channels",
        "reclaim_channels",
        "trace_format",
        "watchdog_timer_interval",
    };

    if (element->json_only)
        return false;
    for (size_t at = 0; at < COUNT_OF(later); at++)
        if (strcmp(element->name, later[at]) == 0)
            return true;
    VECTOR_FOR_EACH(child, &element->children)
        if (needs_later_schema(*child))
            return true;
    return element->text &&
           (starts_with(element->text, "LOG4J2") || strcmp(element->text, "CPU_ID") == 0);
}

void result_finish(const char *command, bool success, const struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ELEMENT struct element root = {.name = "command"};
    bool is_xml = general.format == FORMAT_XML;
    const char *name = !is_xml                                 ? command
                       : strcmp(command, "status") == 0        ? "list"
                       : strcmp(command, "list-triggers") == 0 ? "list-trigger"
                                                               : command;

    add_number(&root, "version", JSON_VERSION)->json_only = true;
    add_text(&root, "name", name);
    *add_object(&root, "output") = output;
    /* LTTng's commands that only report have no <success>. */
    add_bool(&root, "success", success)->json_only =
        success && (starts_with(name, "list") || strcmp(name, "version") == 0);
    warnings.json_only = true;
    *add_list(&root, "warnings") = warnings;
    if (is_xml) {
        root.attributes = strstr(name, "-map") || needs_later_schema(&root) ? MI_ATTRIBUTES("4.3")
                                                                            : MI_ATTRIBUTES("4.1");
        render_xml(&root, false, &text);
    } else if (general.format == FORMAT_JSON) {
        if (error)
            add_error(&root, "error", error);
        render_json(&root, &text);
    }
    fputs(text.data ?: "", stdout);
}
