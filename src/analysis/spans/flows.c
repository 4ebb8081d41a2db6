#include "analysis/spans/flows.h"

#include "analysis/spans/spans.h"
#include "base/hash.h"

#define FLOW_SUFFIX "_flow"

/*
 * `analysis->served_spans` has a tally for each name and `id`, in each process and in all. Its low
 * bits count the open spans, and the rest sum their slices' ids, so a count of 1 gives that id.
 */
enum {
    TALLY_COUNT_BITS = 21 /* more than the spans that can be open at once */
};

#define ANY_PROCESS UINT32_MAX

char *flow_span_name(const struct event_class *class)
{
    const char *suffix = strrchr(class->name, '_');

    return suffix && strcmp(suffix, FLOW_SUFFIX) == 0
               ? copy_bytes(class->name, suffix - class->name)
               : copy_string(class->name);
}

static bool follows_flows(const struct analysis *analysis)
{
    return analysis->has_flows && analysis->observer && analysis->observer->on_flow;
}

static uint64_t identity_of(const struct activity *span, const struct ctf_event *event)
{
    const struct field *id = event_class_field(event->class, "id");
    const struct value *value = id ? event_value(event, id) : NULL;

    return hash_pair(span->index, field_if(id, FIELD_TEXT) ? hash_bytes(value->text, value->length)
                                  : field_if(id, FIELD_INTEGER) ? value->integer
                                                                : 0);
}

static void add_to_tally(struct map *tallies, uint64_t key, uint64_t change)
{
    const uint64_t tally = map_remove(tallies, key) + change;

    if (tally)
        map_set(tallies, key, tally);
}

void flows_note_span(struct analysis *analysis, const struct activity *span, uint32_t pid,
                     const struct ctf_event *begin, uint64_t id, bool is_open)
{
    if (!follows_flows(analysis))
        return;

    const uint64_t identity = identity_of(span, begin);
    const uint64_t share = id << TALLY_COUNT_BITS | 1;

    add_to_tally(&analysis->served_spans, hash_pair(identity, pid), is_open ? share : -share);
    add_to_tally(&analysis->served_spans, hash_pair(identity, ANY_PROCESS),
                 is_open ? share : -share);
}

void on_flow(struct analysis *analysis, struct traced_thread *thread, const struct class_info *info,
             const struct ctf_event *event)
{
    if (!follows_flows(analysis))
        return;

    const uint64_t identity = identity_of(info->detail, event);
    const uint64_t tally =
        map_get(&analysis->served_spans, hash_pair(identity, thread->pid))
            ?: map_get(&analysis->served_spans, hash_pair(identity, ANY_PROCESS));
    const bool is_one = tally % (1 << TALLY_COUNT_BITS) == 1;

    analysis->observer->on_flow(analysis->observer->context,
                                &(struct flow){thread, analysis->now, spans_innermost_id(thread),
                                               is_one ? tally >> TALLY_COUNT_BITS : 0, info->detail,
                                               event});
}
