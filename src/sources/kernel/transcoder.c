#include "sources/kernel/transcoder.h"

#define TYPE_COUNT (UINT16_MAX + 1)
#define INJECTED_LIMIT 256

/* LTTng's, by which Trace Compass ties a new thread to its process. */
static const struct sillage_field fork_fields[] = {
    {.name = "parent_pid", .type = SILLAGE_TYPE_SIGNED, .size = sizeof(int32_t)},
    {.name = "child_pid", .type = SILLAGE_TYPE_SIGNED, .size = sizeof(int32_t)},
};

static void make_room(struct transcoder *transcoder, size_t size)
{
    if (transcoder->payload_capacity >= size)
        return;
    transcoder->staging =
        reallocate(transcoder->staging, SINK_HEADROOM + CONTEXTS_MAX_SIZE + size, 1);
    transcoder->payload = transcoder->staging + SINK_HEADROOM;
    transcoder->payload_capacity = size;
}

static void transcoding_free(struct transcoding *transcoding)
{
    if (!transcoding)
        return;
    free(transcoding->name);
    layout_free(&transcoding->layout);
    copy_plan_free(&transcoding->plan);
    free(transcoding->thread_fields);
    free(transcoding);
}

void transcoder_init(struct transcoder *transcoder, const struct channel_config *channel,
                     const struct event_sink *sink, unsigned cpu_count, size_t record_limit)
{
    *transcoder = (struct transcoder){
        .sink = *sink,
        .contexts = contexts_new(channel),
        .by_type = allocate(TYPE_COUNT, sizeof *transcoder->by_type),
        .latest = allocate(cpu_count, sizeof *transcoder->latest),
        .record_limit = record_limit,
    };
    make_room(transcoder, INJECTED_LIMIT);
}

void transcoder_free(struct transcoder *transcoder)
{
    for (size_t type = 0; transcoder->by_type && type < TYPE_COUNT; type++)
        transcoding_free(transcoder->by_type[type]);
    contexts_free(transcoder->contexts);
    cpu_counters_close(transcoder->counters);
    user_stacks_close(transcoder->stacks);
    free(transcoder->by_type);
    free(transcoder->latest);
    free(transcoder->staging);
}

struct transcoding *transcoder_add(struct transcoder *transcoder, const char *name,
                                   struct kernel_layout *layout)
{
    struct transcoding *transcoding = NEW(struct transcoding);

    /* The kernel reuses the types of a module that was unloaded. */
    transcoding_free(transcoder->by_type[layout->type]);
    transcoder->by_type[layout->type] = transcoding;
    *transcoding = (struct transcoding){.name = copy_string(name), .layout = *layout};
    *layout = (struct kernel_layout){0};
    copy_plan_compile(&transcoding->layout, &transcoding->plan);
    transcoding->thread_fields = contexts_find_thread_fields(name, &transcoding->layout);
    if (strcmp(name, FORK_EVENT) == 0)
        transcoding->forked = layout_find(&transcoding->layout, "child_tid");
    if (transcoding->forked)
        contexts_follow_forks(transcoder->contexts);
    make_room(transcoder, copy_plan_payload_limit(&transcoding->plan, transcoder->record_limit) +
                              COUNT_OF(fork_fields) * sizeof(int32_t));
    return transcoding;
}

struct error *transcoder_show(struct transcoder *transcoder, struct transcoding *transcoding)
{
    if (!transcoding->declared) {
        struct sillage_field fields[SILLAGE_MAX_FIELDS + COUNT_OF(fork_fields)];
        struct sillage_description description = {
            .size = sizeof description,
            .level = SILLAGE_TRACE,
            .name = transcoding->name,
            .fields = fields,
        };

        VECTOR_FOR_EACH(field, &transcoding->layout.fields)
            fields[description.field_count++] = field->shown;
        for (size_t at = 0; transcoding->forked && at < COUNT_OF(fork_fields); at++)
            fields[description.field_count++] = fork_fields[at];
        TRY(transcoder->sink.declare(transcoder->sink.data, &description, &transcoding->id));
    }
    transcoding->declared = transcoding->shown = true;
    return NULL;
}

/* The kernel's fast clock may step back a little while it is adjusted, which CTF forbids. */
static void emit(struct transcoder *transcoder, unsigned cpu, uint32_t id, uint64_t time_ns,
                 const char *end)
{
    if (transcoder->latest[cpu] < time_ns)
        transcoder->latest[cpu] = time_ns;
    transcoder->sink.emit(transcoder->sink.data, cpu, id, transcoder->latest[cpu],
                          transcoder->payload, end - transcoder->payload);
}

static char *write_fork_fields(struct contexts *contexts, int32_t parent, const char *child_tid,
                               char *payload)
{
    int32_t child;

    memcpy(&child, child_tid, sizeof child);

    const int32_t pids[] = {contexts_process_of(contexts, parent),
                            contexts_process_of(contexts, child)};

    return mempcpy(payload, pids, sizeof pids);
}

void transcode(struct transcoder *transcoder, unsigned cpu, uint64_t time_ns, const char *record,
               size_t size)
{
    uint16_t type;
    int32_t tid;

    memcpy(&type, record, sizeof type);
    memcpy(&tid, record + RECORD_TID_OFFSET, sizeof tid);

    const struct transcoding *transcoding = transcoder->by_type[type];

    if (!transcoding || size < transcoding->plan.fixed_size) {
        transcoder->sink.lose(transcoder->sink.data, cpu, 1);
        return;
    }
    if (transcoding->thread_fields)
        contexts_update(transcoder->contexts, transcoding->thread_fields, record, size);
    if (transcoding->shown) {
        const uint64_t *counts =
            transcoder->counters ? cpu_counters_at(transcoder->counters, cpu, type, time_ns) : NULL;
        const uint64_t stack = transcoder->stacks
                                   ? user_stacks_at(transcoder->stacks, cpu, tid, type, time_ns)
                                   : STACK_CUT;
        char *fields =
            contexts_write(transcoder->contexts, cpu, tid, counts, stack, transcoder->payload);
        char *end = copy_plan_run(&transcoding->plan, record, size, fields);

        if (transcoding->forked)
            end = write_fork_fields(transcoder->contexts, tid, record + transcoding->forked->offset,
                                    end);
        emit(transcoder, cpu, transcoding->id, time_ns, end);
    }
}

void transcoder_inject(struct transcoder *transcoder, uint32_t id, uint64_t time_ns,
                       const void *fields, size_t size)
{
    char *start =
        contexts_write(transcoder->contexts, 0, gettid(), NULL, STACK_NONE, transcoder->payload);

    emit(transcoder, 0, id, time_ns, mempcpy(start, fields, size));
}
