#include "daemon/protocol/messages.h"

#define REQUEST_NAME(constant, name) name,
static const char *const request_names[] = {"none", FOR_EACH_REQUEST(REQUEST_NAME) NULL};

/* clang-format off */
const struct shape request_shape = STRUCT_SHAPE(struct request,
    MEMBER(struct request, kind, ENUM_OF(request_names)),
    MEMBER(struct request, session, &string_shape),
    MEMBER(struct request, config, POINTER_TO(&session_config_shape)),
    MEMBER(struct request, revision, &uint64_shape),
    MEMBER(struct request, channels, &strings_shape),
    MEMBER(struct request, age_us, &uint64_shape),
    MEMBER(struct request, trigger, POINTER_TO(&trigger_shape)),
    MEMBER(struct request, output, POINTER_TO(&snapshot_output_shape)));

static const struct shape error_shape = STRUCT_SHAPE(struct error,
    MEMBER(struct error, cause, &string_shape),
    MEMBER(struct error, remedy, &string_shape),
    MEMBER(struct error, number, &int_shape),
    MEMBER(struct error, code, &int_shape));

static const struct shape state_shape = STRUCT_SHAPE(struct session_status,
    MEMBER(struct session_status, config, POINTER_TO(&session_config_shape)),
    MEMBER(struct session_status, active, &bool_shape),
    MEMBER(struct session_status, was_started, &bool_shape),
    MEMBER(struct session_status, trace, &string_shape));

static const struct shape channel_report_shape = STRUCT_SHAPE(struct channel_report,
    MEMBER(struct channel_report, recorded, &uint64_shape),
    MEMBER(struct channel_report, lost, &uint64_shape),
    MEMBER(struct channel_report, overwritten, &uint64_shape),
    MEMBER(struct channel_report, overwritten_blocks, &uint64_shape),
    MEMBER(struct channel_report, bytes_written, &uint64_shape),
    MEMBER(struct channel_report, fill_percent, &uint32_shape));

static const struct shape report_shape = STRUCT_SHAPE(struct session_report,
    MEMBER(struct session_report, channels, VECTOR_OF(&channel_report_shape)),
    MEMBER(struct session_report, programs, &uint32_shape),
    MEMBER(struct session_report, problems, VECTOR_OF(POINTER_TO(&error_shape))),
    MEMBER(struct session_report, idle_rules, VECTOR_OF(POINTER_TO(&error_shape))));

static const struct shape ring_memory_shape = STRUCT_SHAPE(struct ring_memory,
    MEMBER(struct ring_memory, cpu, &int_shape),
    MEMBER(struct ring_memory, bytes, &uint64_shape));

static const struct shape buffer_memory_shape = STRUCT_SHAPE(struct buffer_memory,
    MEMBER(struct buffer_memory, channel, &uint32_shape),
    MEMBER(struct buffer_memory, is_of_process, &bool_shape),
    MEMBER(struct buffer_memory, owner, &uint32_shape),
    MEMBER(struct buffer_memory, bytes, &uint64_shape),
    MEMBER(struct buffer_memory, rings, VECTOR_OF(&ring_memory_shape)));

static const struct shape reclaimed_shape = STRUCT_SHAPE(struct reclaimed_channel,
    MEMBER(struct reclaimed_channel, name, &string_shape),
    MEMBER(struct reclaimed_channel, bytes, &uint64_shape),
    MEMBER(struct reclaimed_channel, dropped_events, &uint64_shape));

static const struct shape field_shape = STRUCT_SHAPE(struct listed_field,
    MEMBER(struct listed_field, name, &string_shape),
    MEMBER(struct listed_field, type, &string_shape),
    MEMBER(struct listed_field, filter_only, &bool_shape));

static const struct shape event_shape = STRUCT_SHAPE(struct listed_event,
    MEMBER(struct listed_event, name, &string_shape),
    MEMBER(struct listed_event, level, &int_shape),
    MEMBER(struct listed_event, fields, VECTOR_OF(&field_shape)));

static const struct shape program_shape = STRUCT_SHAPE(struct listed_program,
    MEMBER(struct listed_program, pid, &int_shape),
    MEMBER(struct listed_program, name, &string_shape),
    MEMBER(struct listed_program, rule_kind, ENUM_OF(rule_kind_names)),
    MEMBER(struct listed_program, events, VECTOR_OF(&event_shape)));

const struct shape reply_shape = STRUCT_SHAPE(struct reply,
    MEMBER(struct reply, error, POINTER_TO(&error_shape)),
    MEMBER(struct reply, obstacle, POINTER_TO(&error_shape)),
    MEMBER(struct reply, pid, &int_shape),
    MEMBER(struct reply, release, &string_shape),
    MEMBER(struct reply, session, &state_shape),
    MEMBER(struct reply, revision, &uint64_shape),
    MEMBER(struct reply, report, &report_shape),
    MEMBER(struct reply, memory, VECTOR_OF(&buffer_memory_shape)),
    MEMBER(struct reply, reclaimed, VECTOR_OF(&reclaimed_shape)),
    MEMBER(struct reply, sessions, VECTOR_OF(&state_shape)),
    MEMBER(struct reply, programs, VECTOR_OF(&program_shape)),
    MEMBER(struct reply, names, VECTOR_OF(&string_shape)),
    MEMBER(struct reply, undelivered, POINTER_TO(&error_shape)),
    MEMBER(struct reply, id, &uint64_shape),
    MEMBER(struct reply, path, &string_shape),
    MEMBER(struct reply, triggers, VECTOR_OF(&trigger_shape)),
    MEMBER(struct reply, maps, VECTOR_OF(&map_reading_shape)),
    MEMBER(struct reply, firing, POINTER_TO(&firing_shape)),
    MEMBER(struct reply, missed, &uint64_shape));
/* clang-format on */

void reply_clear(struct reply *reply)
{
    shape_clear(&reply_shape, reply);
}
