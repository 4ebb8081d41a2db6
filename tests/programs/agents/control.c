/* Enables a Python logger through liblttng-ctl, and prints the loggers and the rules. */
#include <lttng/lttng.h>
#include <stdio.h>

int main(void)
{
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_PYTHON};
    struct lttng_handle *handle = lttng_create_handle("logs", &domain);
    struct lttng_event *listed, rule = {.name = "db",
                                        .loglevel_type = LTTNG_EVENT_LOGLEVEL_RANGE,
                                        .loglevel = LTTNG_LOGLEVEL_PYTHON_ERROR};

    if (lttng_enable_event(handle, &rule, NULL) != 0)
        return 1;
    for (int left = lttng_list_tracepoints(handle, &listed); left-- > 0;)
        printf("logger %s\n", listed[left].name);
    for (int left = lttng_list_events(handle, "", &listed); left-- > 0;)
        printf("rule %s %d\n", listed[left].name, listed[left].loglevel);
    return 0;
}
