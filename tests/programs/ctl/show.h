/* Prints an expression beside its value, so that the answers of two libraries can be compared. */
#pragma once

#include <lttng/lttng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
#define SHOW_TEXT(text) printf("%s = %s\n", #text, (text) ?: "NULL")
/* For a getter: its status, and what it gave. */
#define SHOW_GOT(type, format, getter, ...)            \
    do {                                               \
        type got = 0;                                  \
        const int status = getter(__VA_ARGS__, &got);  \
                                                       \
        printf("%s = %d", #getter, status);            \
        printf(status ? "\n" : ", " format "\n", got); \
    } while (0)

static struct lttng_domain user = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};

/* Records test:* in the channel `c`. */
static inline void record_tests(const char *session, struct lttng_channel *channel)
{
    struct lttng_handle *handle = lttng_create_handle(session, &user);
    struct lttng_event event = {.type = LTTNG_EVENT_TRACEPOINT, .name = "test:*", .loglevel = -1};

    strcpy(channel->name, "c");
    lttng_channel_set_monitor_timer_interval(channel, 10000);
    SHOW(lttng_enable_channel(handle, channel));
    SHOW(lttng_enable_event(handle, &event, "c"));
    lttng_channel_destroy(channel);
    lttng_destroy_handle(handle);
}
