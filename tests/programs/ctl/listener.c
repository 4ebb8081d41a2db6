/*
 * Subscribes to the condition of each registered trigger, and for each line of its standard input
 * prints the next notification: the captured values with their types, or a channel's status.
 */
#include "show.h"

static void print_value(const struct lttng_event_field_value *value)
{
    const char *text;
    uint64_t natural;
    int64_t integer;
    double real;

    printf(" %d:", lttng_event_field_value_get_type(value));
    if (!lttng_event_field_value_unsigned_int_get_value(value, &natural))
        printf("%lu", natural);
    if (!lttng_event_field_value_signed_int_get_value(value, &integer))
        printf("%ld", integer);
    if (!lttng_event_field_value_real_get_value(value, &real))
        printf("%.17g", real);
    if (!lttng_event_field_value_string_get_value(value, &text))
        printf("%s", text);
}

static void print_captures(const struct lttng_event_field_value *values)
{
    const struct lttng_event_field_value *value, *element;

    for (unsigned at = 0; !lttng_event_field_value_array_get_element_at_index(values, at, &value);
         at++) {
        print_value(value);
        for (unsigned index = 0;
             !lttng_event_field_value_array_get_element_at_index(value, index, &element); index++)
            print_value(element);
    }
}

int main(void)
{
    struct lttng_notification_channel *channel =
        lttng_notification_channel_create(lttng_session_daemon_notification_endpoint);
    struct lttng_triggers *triggers;
    const struct lttng_trigger *trigger;
    unsigned count = 0;

    setlinebuf(stdout);
    lttng_list_triggers(&triggers);
    for (unsigned index = 0; (trigger = lttng_triggers_get_at_index(triggers, index)); index++)
        count += !lttng_notification_channel_subscribe(channel,
                                                       lttng_trigger_get_const_condition(trigger));
    printf("%u\n", count);
    while (getchar() == '\n') {
        struct lttng_notification *notification = NULL;
        const int status = lttng_notification_channel_get_next_notification(channel, &notification);
        const struct lttng_evaluation *evaluation = lttng_notification_get_evaluation(notification);
        const struct lttng_event_field_value *values;
        const char *name = NULL;
        double ratio;

        lttng_trigger_get_name(lttng_notification_get_trigger(notification), &name);
        printf("%d %s", status, name ?: "");
        if (!lttng_evaluation_event_rule_matches_get_captured_values(evaluation, &values))
            print_captures(values);
        if (!lttng_evaluation_buffer_usage_get_usage_ratio(evaluation, &ratio))
            printf(" %f", ratio);
        puts("");
        lttng_notification_destroy(notification);
    }
    lttng_triggers_destroy(triggers);
    lttng_notification_channel_destroy(channel);
    return 0;
}
