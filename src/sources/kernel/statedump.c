#include "sources/kernel/statedump.h"

/* LTTng's numbers. */
enum thread_status {
    STATUS_UNNAMED = 0,
    STATUS_WAIT_CPU = 2,
    STATUS_ZOMBIE = 4,
    STATUS_WAIT = 5,
    STATUS_DEAD = 7,
};

struct process_state {
    int32_t tid, pid, ppid;
    char name[TASK_NAME_SIZE];
    int32_t status;
};

#define INTEGER(field_name)                                        \
    {                                                              \
        .name = field_name, .type = SILLAGE_TYPE_SIGNED, .size = 4 \
    }

static const struct sillage_field process_fields[] = {
    INTEGER("tid"),
    INTEGER("pid"),
    INTEGER("ppid"),
    {.name = "name",
     .type = SILLAGE_TYPE_SIGNED,
     .size = 1,
     .shape = SILLAGE_SHAPE_ARRAY,
     .flags = SILLAGE_FIELD_TEXT,
     .count = TASK_NAME_SIZE},
    INTEGER("status"),
};

#define EVENT(suffix, fields, count)                                                           \
    {                                                                                          \
        sizeof(struct sillage_description), SILLAGE_TRACE, count, STATEDUMP_SYSTEM "_" suffix, \
            fields, NULL                                                                       \
    }

const struct sillage_description statedump_events[STATEDUMP_EVENT_COUNT] = {
    [STATEDUMP_START] = EVENT("start", NULL, 0),
    [STATEDUMP_PROCESS_STATE] = EVENT("process_state", process_fields, COUNT_OF(process_fields)),
    [STATEDUMP_END] = EVENT("end", NULL, 0),
};

struct error *statedump_want(struct statedump *dump, const struct event_sink *sink,
                             const char *name)
{
    for (enum statedump_event event = 0; event < STATEDUMP_EVENT_COUNT; event++) {
        if (strcmp(statedump_events[event].name, name) == 0) {
            TRY(sink->declare(sink->data, &statedump_events[event], &dump->ids[event]));
            dump->wanted[event] = true;
        }
    }
    return NULL;
}

static enum thread_status status_of(char state)
{
    switch (state) {
    case 'R': /* running or runnable: the first switch will tell */
        return STATUS_WAIT_CPU;
    case 'Z':
        return STATUS_ZOMBIE;
    case 'X':
        return STATUS_DEAD;
    default:
        return strchr("SDITtP", state) ? STATUS_WAIT : STATUS_UNNAMED;
    }
}

void statedump_emit(const struct statedump *dump, struct transcoder *transcoder,
                    const struct task_status *threads, size_t count, uint64_t time_ns)
{
    if (dump->wanted[STATEDUMP_START])
        transcoder_inject(transcoder, dump->ids[STATEDUMP_START], time_ns, "", 0);
    for (size_t at = 0; dump->wanted[STATEDUMP_PROCESS_STATE] && at < count; at++) {
        struct process_state state = {
            .tid = threads[at].task.tid,
            .pid = threads[at].task.pid,
            .ppid = threads[at].parent,
            .status = status_of(threads[at].state),
        };

        memcpy(state.name, threads[at].task.name, sizeof state.name);
        transcoder_inject(transcoder, dump->ids[STATEDUMP_PROCESS_STATE], time_ns, &state,
                          sizeof state);
    }
    if (dump->wanted[STATEDUMP_END])
        transcoder_inject(transcoder, dump->ids[STATEDUMP_END], time_ns, "", 0);
}
