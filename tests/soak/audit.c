/*
 * audit TRACE: fails if an event of numbered.h is torn, doubled or out of order. Prints the loss
 * that the trace reports, then each writer, how many events it has, its last number plus one, and
 * how many nanoseconds it waited for room.
 */
#include "ctf/reader/reader.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_WRITERS (1 << 20)

struct layout {
    const struct field *writer, *number, *check, *text;
};

static struct {
    uint64_t count, next, waited;
} writers[MOST_WRITERS];
static uint64_t lost;

static void count_loss(void *context, const struct loss *loss)
{
    (void)context;
    if (!loss->events) {
        error_warn(describe_loss(loss));
        exit(1);
    }
    lost += loss->events;
}

static bool text_is_right(const struct value *text, uint64_t number)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz";
    const char *expected = letters + number % (sizeof letters - 1);

    return text->length == strlen(expected) && memcmp(text->text, expected, text->length) == 0;
}

static struct error *check_event(const struct ctf_event *event, struct layout *layout)
{
    if (!layout->writer)
        *layout = (struct layout){
            event_class_field(event->class, "writer"), event_class_field(event->class, "number"),
            event_class_field(event->class, "check"), event_class_field(event->class, "text")};
    if (!layout->writer || !layout->number || !layout->check)
        return error_new("%s is not a numbered event", event->class->name);

    const uint64_t writer = event_value(event, layout->writer)->integer;
    const uint64_t number = event_value(event, layout->number)->integer;
    if (writer >= MOST_WRITERS ||
        event_value(event, layout->check)->integer != (uint32_t)(number * 2654435761U + writer) ||
        (layout->text && !text_is_right(event_value(event, layout->text), number)))
        return error_new("An event in %s is torn", event->stream->path);
    if (number < writers[writer].next)
        return error_new("Event %" PRIu64 " of writer %" PRIu64 " follows %" PRIu64 ", in %s",
                         number, writer, writers[writer].next - 1, event->stream->path);
    writers[writer].next = number + 1;
    writers[writer].count++;
    writers[writer].waited += event_tracer_wait(event);
    return NULL;
}

static struct error *audit(char *path)
{
    AUTO(reader_close) struct reader *reader = NULL;

    TRY(reader_open(&(string_vector){&path, 1, 1}, &(struct reader_options){.on_loss = count_loss},
                    &reader));

    AUTO_FREE struct layout *layouts = allocate(reader_class_count(reader) + 1, sizeof *layouts);
    for (const struct ctf_event *event; (event = reader_next(reader));)
        TRY(check_event(event, &layouts[event->class->index]));
    return reader_take_error(reader);
}

int main(int argc, char **argv)
{
    AUTO(error_free) struct error *error = audit(argv[argc - 1]);

    if (error) {
        error_print(error, "Error");
        return 1;
    }
    printf("%" PRIu64 "\n", lost);
    for (int writer = 0; writer < MOST_WRITERS; writer++) {
        if (writers[writer].count)
            printf("%d %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", writer, writers[writer].count,
                   writers[writer].next, writers[writer].waited);
    }
    return 0;
}
