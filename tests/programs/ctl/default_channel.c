/* default_channel SESSION [kernel]: enables one event in the channel `two`, then in no channel. */
#include <lttng/lttng.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};
    struct lttng_event event = {
        .type = LTTNG_EVENT_TRACEPOINT, .name = "test:tick", .loglevel = -1};

    if (argc > 2) {
        domain =
            (struct lttng_domain){.type = LTTNG_DOMAIN_KERNEL, .buf_type = LTTNG_BUFFER_GLOBAL};
        event = (struct lttng_event){.type = LTTNG_EVENT_TRACEPOINT, .name = "sched_process_fork"};
    }

    struct lttng_handle *handle = lttng_create_handle(argv[1], &domain);
    const int status = lttng_enable_event(handle, &event, "two")
                           ?: lttng_enable_event(handle, &event, NULL)
                                  ?: lttng_disable_event(handle, event.name, NULL)
                                         ?: lttng_enable_event(handle, &event, "");

    lttng_destroy_handle(handle);
    return abs(status);
}
