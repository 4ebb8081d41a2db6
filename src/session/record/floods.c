#include "session/record/floods.h"

#include "analysis/providers.h"
#include "analysis/symbols/call_names.h"
#include "ctf/packet.h"
#include "ctf/reader/seek.h"

enum {
    /* Of calls' events. A smaller trace troubles nobody. */
    LEAST_BYTES = 2 << 20,
    SAMPLES = 16,
    SAMPLE_EVENTS = 1024,
    TINY_NS = 1000,
    LEAST_PERCENT = 5,
    MOST_FLOODS = 5,
};

struct call_packet {
    struct stream_mark start;
    uint64_t bytes_upto; /* of all packets, to its end */
};

struct sampled_function {
    const struct activity *function;
    uint64_t calls, tiny_calls, tiny_time;
};

struct flood_search {
    VECTOR(struct call_packet) packets;
    uint64_t bytes, calls;
    VECTOR(struct sampled_function) functions; /* by the activity's index */
};

static void list_packets(struct flood_search *search, struct reader *reader,
                         struct stream_mark mark)
{
    const size_t file = reader_place(reader).file_index;
    struct ctf_packet packet;

    for (mark.packet_offset = 0;
         reader_copy_bytes(reader, file, mark.packet_offset, &packet, sizeof packet) &&
         packet.packet_size >= 8;
         mark.packet_offset += packet.packet_size / 8) {
        mark.position = 8 * sizeof packet;
        mark.clock = packet.timestamp_begin;
        search->bytes += packet.content_size / 8;
        *VECTOR_ADD(&search->packets) = (struct call_packet){mark, search->bytes};
    }
}

static const struct ctf_event *read_from(struct reader *reader, struct stream_mark *mark)
{
    AUTO(error_free)
    struct error *error = reader_seek(reader, &(stream_marks){.items = mark, .count = 1});

    return error ? NULL : reader_next(reader);
}

static void list_all_packets(struct flood_search *search, struct reader *reader)
{
    stream_marks streams = {0};

    if (reader_next(reader))
        reader_mark(reader, &streams);
    VECTOR_FOR_EACH(mark, &streams) {
        if (read_from(reader, mark))
            list_packets(search, reader, *mark);
    }
    VECTOR_FREE(&streams);
}

static void count_call(struct flood_search *search, const struct named_call *call)
{
    while (search->functions.count <= call->function->index)
        (void)VECTOR_ADD(&search->functions);

    struct sampled_function *sampled = &search->functions.items[call->function->index];
    sampled->function = call->function;
    sampled->calls++;
    sampled->tiny_calls += call->duration < TINY_NS;
    sampled->tiny_time += call->duration < TINY_NS ? call->duration : 0;
    search->calls++;
}

/* The samples are spread evenly over the bytes, not over time, so each call has the same chance. */
static void take_samples(struct flood_search *search, struct reader *reader,
                         struct call_names *names)
{
    uint64_t taken = 0;

    VECTOR_FOR_EACH(packet, &search->packets) {
        const uint64_t due = packet->bytes_upto * SAMPLES / search->bytes;
        const struct ctf_event *event = due > taken ? read_from(reader, &packet->start) : NULL;

        call_names_forget(names);
        for (uint64_t left = (due - taken) * SAMPLE_EVENTS; event && left--;
             event = reader_next(reader)) {
            const struct named_call call = call_names_take(names, event);

            if (call.has_ended)
                count_call(search, &call);
        }
        taken = due;
    }
}

static int compare_sampled(const void *left, const void *right)
{
    const struct sampled_function *a = left, *b = right;

    return (a->calls < b->calls) - (a->calls > b->calls);
}

void floods_find(const char *trace, flood_vector *floods)
{
    const string_vector paths = {.items = (char **)&trace, .count = 1};
    struct reader_options options = reader_quiet_options();
    AUTO(reader_close) struct reader *reader = NULL;
    struct flood_search search = {0};

    options.wants_file = is_file_of_calls;

    AUTO(error_free) struct error *error = reader_open(&paths, &options, &reader);
    if (error)
        return;

    AUTO(call_names_free) struct call_names *names = call_names_new(&paths, reader);
    list_all_packets(&search, reader);
    if (search.bytes >= LEAST_BYTES)
        take_samples(&search, reader, names);
    if (search.calls)
        qsort(search.functions.items, search.functions.count, sizeof(struct sampled_function),
              compare_sampled);
    VECTOR_FOR_EACH(sampled, &search.functions) {
        /* A call that was preempted is long, and is no reason to keep its function. */
        if (floods->count < MOST_FLOODS && 100 * sampled->calls >= LEAST_PERCENT * search.calls &&
            10 * sampled->tiny_calls > 9 * sampled->calls)
            *VECTOR_ADD(floods) = (struct flood){copy_string(sampled->function->name),
                                                 (double)sampled->calls / search.calls,
                                                 sampled->tiny_time / sampled->tiny_calls};
    }
    VECTOR_FREE(&search.packets);
    VECTOR_FREE(&search.functions);
}

void floods_free(flood_vector *floods)
{
    VECTOR_FOR_EACH(flood, floods)
        free(flood->name);
    VECTOR_FREE(floods);
}
