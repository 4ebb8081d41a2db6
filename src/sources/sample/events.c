#include "sources/sample/events.h"

#include <sys/param.h>

enum {
    LONGEST_TEXT = 400,
    HEADER_SIZE = 8,
};

/* clang-format off */
#define NUMBER(field, bytes) {.name = (field), .type = SILLAGE_TYPE_UNSIGNED, .size = (bytes)}
#define FLAG(field) {.name = (field), .type = SILLAGE_TYPE_BOOL, .size = 1}
#define TEXT(field) {.name = (field), .type = SILLAGE_TYPE_STRING}
#define STACK \
    {.name = STACK_FIELD, .type = SILLAGE_TYPE_UNSIGNED, .size = 8, .flags = SILLAGE_FIELD_HEX}
#define PLAIN(event) \
    {sizeof(struct sillage_description), SILLAGE_TRACE, 0, SAMPLE_PROVIDER ":" event, NULL, NULL}
#define EVENT(event, fields) \
    {sizeof(struct sillage_description), SILLAGE_TRACE, COUNT_OF(fields), \
     SAMPLE_PROVIDER ":" event, fields, NULL}

static const struct sillage_enumerator states[] = {
    {"unknown", SAMPLED_UNKNOWN, SAMPLED_UNKNOWN},
    {"running", SAMPLED_RUNNING, SAMPLED_RUNNING},
    {"preempted", SAMPLED_PREEMPTED, SAMPLED_PREEMPTED},
    {"blocked", SAMPLED_BLOCKED, SAMPLED_BLOCKED},
};

static const struct sillage_field
    settings_fields[] = {NUMBER("period", 4), FLAG("sees_kernel"), FLAG("follows_loss")},
    thread_fields[] = {TEXT("name"), TEXT("program"),
                       {.name = "state", .type = SILLAGE_TYPE_UNSIGNED, .size = 1,
                        .count = COUNT_OF(states), .enumerators = states}},
    tick_fields[] = {STACK, FLAG("in_kernel")},
    wait_fields[] = {STACK, NUMBER("interval", 4), TEXT("call")},
    problem_fields[] = {TEXT("cause"), TEXT("remedy")};

static const struct sillage_description descriptions[SAMPLE_EVENT_COUNT] = {
    [SAMPLE_SETTINGS] = EVENT("settings", settings_fields),
    [SAMPLE_THREAD] = EVENT("thread", thread_fields),
    [SAMPLE_TICK] = EVENT("tick", tick_fields),
    [SAMPLE_RUNNING] = PLAIN("running"),
    [SAMPLE_PREEMPTED] = PLAIN("preempted"),
    [SAMPLE_BLOCKED] = PLAIN("blocked"),
    [SAMPLE_WAIT] = EVENT("wait", wait_fields),
    [SAMPLE_EXIT] = PLAIN("exit"),
    [SAMPLE_MARK] = PLAIN("mark"),
    [SAMPLE_PROBLEM] = EVENT("problem", problem_fields),
};
/* clang-format on */

struct sample_payload {
    char bytes[SINK_HEADROOM + 32 + 2 * LONGEST_TEXT];
    size_t size;
};

struct error *sample_writer_open(struct sample_writer *writer, const struct event_sink *sink,
                                 uint32_t pid)
{
    writer->pid = pid;
    writer->sink = *sink;
    for (size_t event = 0; event < SAMPLE_EVENT_COUNT; event++)
        TRY(sink->declare(sink->data, &descriptions[event], &writer->ids[event]));
    return NULL;
}

void sample_writer_move(struct sample_writer *writer, uint64_t time, unsigned cpu)
{
    /* A reader gives the events of one nanosecond in the order of their CPUs. */
    writer->time = MAX(time, writer->time + (cpu != writer->cpu));
    writer->cpu = cpu;
}

static void put(struct sample_payload *payload, const void *bytes, size_t size)
{
    memcpy(payload->bytes + SINK_HEADROOM + payload->size, bytes, size);
    payload->size += size;
}

#define PUT(payload, type, value) put(payload, &(type){value}, sizeof(type))

static void put_text(struct sample_payload *payload, const char *text)
{
    put(payload, text, strnlen(text, LONGEST_TEXT));
    PUT(payload, char, '\0');
}

/* Puts the contexts. */
static void begin(const struct sample_writer *writer, struct sample_payload *payload,
                  const struct sampled_task *task)
{
    payload->size = 0;
    PUT(payload, uint32_t, task ? task->process->pid : writer->pid);
    PUT(payload, uint32_t, task ? task->tid : writer->pid);
}

static void send_event(struct sample_writer *writer, enum sample_event event,
                       struct sample_payload *payload)
{
    writer->has_failed |=
        !writer->sink.emit(writer->sink.data, writer->cpu, writer->ids[event], writer->time,
                           payload->bytes + SINK_HEADROOM, payload->size);
    writer->bytes += HEADER_SIZE + payload->size;
}

void write_plain(struct sample_writer *writer, enum sample_event event,
                 const struct sampled_task *task)
{
    struct sample_payload payload;

    begin(writer, &payload, task);
    send_event(writer, event, &payload);
}

void write_settings(struct sample_writer *writer, uint64_t period_ns, bool sees_kernel,
                    bool follows_loss)
{
    struct sample_payload payload;

    begin(writer, &payload, NULL);
    PUT(&payload, uint32_t, period_ns);
    PUT(&payload, uint8_t, sees_kernel);
    PUT(&payload, uint8_t, follows_loss);
    send_event(writer, SAMPLE_SETTINGS, &payload);
}

void write_thread(struct sample_writer *writer, const struct sampled_task *task)
{
    struct sample_payload payload;

    begin(writer, &payload, task);
    put_text(&payload, task->name);
    put_text(&payload, task->process->name);
    PUT(&payload, uint8_t, task->state);
    send_event(writer, SAMPLE_THREAD, &payload);
}

void write_tick(struct sample_writer *writer, const struct sampled_task *task, uint64_t stack,
                bool is_in_kernel)
{
    struct sample_payload payload;

    begin(writer, &payload, task);
    PUT(&payload, uint64_t, stack);
    PUT(&payload, uint8_t, is_in_kernel);
    send_event(writer, SAMPLE_TICK, &payload);
}

void write_wait(struct sample_writer *writer, const struct sampled_task *task)
{
    struct sample_payload payload;

    begin(writer, &payload, task);
    PUT(&payload, uint64_t, task->wait.stack);
    PUT(&payload, uint32_t, MIN(task->wait.interval, UINT32_MAX));
    put_text(&payload, task->wait.call);
    send_event(writer, SAMPLE_WAIT, &payload);
}

void write_problem(struct sample_writer *writer, const struct error *problem)
{
    struct sample_payload payload;

    begin(writer, &payload, NULL);
    put_text(&payload, problem->cause);
    put_text(&payload, problem->remedy ?: "");
    send_event(writer, SAMPLE_PROBLEM, &payload);
}
