#include "session/engine/queue_reader.h"

#include "session/engine/engine.h"
#include "shared/context/context.h"
#include "shared/ring/futex.h"
#include "shared/ring/read.h"
#include "shared/unflatten.h"
#include "sources/source.h"

#include <sys/eventfd.h>

enum {
    /* Of records that are damaged or were read before. Then the tracer's other work has a turn. */
    MOST_PASSED_OVER = 65536,
    /* While a listener rests no writer rings, so a busy queue costs them few system calls. */
    REST_US = 1000,
    /* For writers that may make no system call. */
    POLL_NS = 5000000,
};

struct queue_cursor {
    struct ring_mark next, head;
    uint64_t resume_at; /* records before this position were read by an earlier daemon */
    bool is_catching_up;
    bool follows_loss;
};

struct queue_reader {
    const struct ring_map *map;
    const struct event_catalog *catalog;
    struct queue_cursor *cursors; /* one for each ring */
    struct queue_cursor *unreleased;
    uint64_t horizon; /* no record up to this time still waits for an earlier one of its thread */
    description_vector descriptions; /* by id, as far as they have been needed */
    size_t description_bytes;
    enum domain domain;
    uint8_t context_count, context_sizes[CONFIG_MAX_CONTEXTS]; /* 0 for a string */
    uint64_t unreadable;

    pthread_t listener;
    int alarm;
    bool is_listening, closing;
};

struct unread {
    const char *at, *end;
};

struct record_start {
    struct queue_reader *reader;
    struct queue_cursor *cursor;
    struct ring_run run;
    struct unread rest; /* after the header */
    uint32_t id;
    uint64_t time;
};

struct sillage_field queued_context(enum domain domain, const char *name)
{
    struct sillage_field field;

    (domain_source(domain) ? domain_source(domain)->context_field : context_field)(name, &field);
    free((char *)TAKE(field.name));
    return field;
}

/* Points the cursors at the rings' tails. */
static void resume(struct queue_reader *reader, const struct channel_config *channel)
{
    const struct ring_map *map = reader->map;

    reader->domain = channel->domain;
    VECTOR_FOR_EACH(name, &channel->contexts) {
        const struct sillage_field field = queued_context(channel->domain, *name);

        reader->context_sizes[reader->context_count++] = field.size * (field.count ?: 1);
    }
    reader->cursors = allocate(ring_count(&map->geometry), sizeof *reader->cursors);
    for (uint32_t index = 0; index < ring_count(&map->geometry); index++) {
        const uint64_t tail = LOAD(&map->set->rings[index].tail, RELAXED);
        const struct block_note *note = ring_note(map, index, tail);
        struct queue_cursor *cursor = &reader->cursors[index];

        /* A record's time depends on those before it, so reading starts at the block's note. */
        if (ring_block_start(map, tail))
            cursor->next = (struct ring_mark){ring_block_start(map, tail), note->count, note->lost,
                                              note->time};
        cursor->head = cursor->next;
        cursor->resume_at = tail;
        cursor->is_catching_up = tail != cursor->next.position;
    }
}

static const char *take(struct unread *unread, uint64_t size)
{
    if (size > (uint64_t)(unread->end - unread->at))
        return NULL;
    unread->at += size;
    return unread->at - size;
}

static bool take_integer(struct unread *unread, unsigned size, uint64_t *value)
{
    const char *bytes = take(unread, size);

    *value = 0;
    if (bytes)
        memcpy((char *)value + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - size : 0), bytes,
               size);
    return bytes;
}

static bool take_header(struct record_start *start)
{
    const uint64_t previous = start->cursor->next.time;
    uint64_t id, time;

    if (!take_integer(&start->rest, 2, &id))
        return false;

    const bool is_extended = id == RECORD_EXTENDED_ID;
    if ((is_extended && !take_integer(&start->rest, 4, &id)) ||
        !take_integer(&start->rest, is_extended ? 8 : 4, &time))
        return false;
    start->id = id;
    start->time = is_extended ? time : previous + (uint32_t)(time - previous);
    return true;
}

static bool take_field(struct unread *unread, const struct sillage_field *field,
                       struct queued_value *value)
{
    *value = (struct queued_value){NULL, field->shape == SILLAGE_SHAPE_ARRAY ? field->count : 1};
    if (field->flags & SILLAGE_FIELD_FILTER_ONLY)
        return true;
    if (field->type == SILLAGE_TYPE_STRING) {
        value->count = strnlen(unread->at, unread->end - unread->at);
        value->bytes = take(unread, value->count + 1);
    } else if (field->shape != SILLAGE_SHAPE_SEQUENCE ||
               (take_integer(unread, field->length_size, &value->count) &&
                value->count <= RING_MAX_BLOCK_SIZE)) {
        value->bytes = take(unread, value->count * field->size);
    }
    return value->bytes;
}

static const struct sillage_description *describe(struct queue_reader *reader, uint32_t id)
{
    size_t size;

    if (id < reader->descriptions.count && reader->descriptions.items[id])
        return reader->descriptions.items[id];

    const void *flat = id < CATALOG_CAPACITY ? catalog_entry(reader->catalog, id, &size) : NULL;
    if (!flat || size > CATALOG_HEAP_SIZE - reader->description_bytes)
        return NULL;
    reader->description_bytes += size;
    while (reader->descriptions.count <= id)
        VECTOR_ADD(&reader->descriptions);
    return reader->descriptions.items[id] = description_unflatten(flat, size);
}

static bool take_body(struct record_start *start, struct queued_event *event)
{
    struct queue_reader *reader = start->reader;

    event->time = start->time;
    event->domain = reader->domain;
    event->description = describe(reader, start->id);
    for (unsigned index = 0; index < reader->context_count; index++) {
        const size_t size = reader->context_sizes[index]
                                ?: strnlen(start->rest.at, start->rest.end - start->rest.at) + 1;

        if (!(event->contexts[index] = take(&start->rest, size)))
            return false;
    }
    for (unsigned index = 0; event->description && index < event->description->field_count;
         index++) {
        if (!take_field(&start->rest, &event->description->fields[index], &event->fields[index]))
            return false;
    }

    uint64_t number;
    if (!event->description ||
        !take_integer(&start->rest, domain_is_in_programs(reader->domain) ? 2 : 0, &number))
        return false;
    event->number = number;
    return true;
}

static void release(struct queue_reader *reader, const struct queue_cursor *cursor)
{
    if (!cursor->is_catching_up)
        ring_release(reader->map, cursor - reader->cursors, cursor->next.position);
}

/* Passes over what is left before a mark, which in a sound ring is no record. */
static void skip_to(struct queue_reader *reader, struct queue_cursor *cursor,
                    const struct ring_mark *mark)
{
    const uint64_t skipped = mark->count - cursor->next.count;

    reader->unreadable += skipped <= reader->map->ring_size ? skipped : 1;
    cursor->follows_loss |= skipped || mark->lost != cursor->next.lost;
    cursor->is_catching_up = false;
    cursor->next = *mark;
    release(reader, cursor);
}

static bool peek(struct queue_reader *reader, struct queue_cursor *cursor,
                 struct record_start *start)
{
    while (cursor->next.position != cursor->head.position) {
        *start = (struct record_start){.reader = reader, .cursor = cursor};
        if (!ring_read_run(reader->map, cursor - reader->cursors, &cursor->next, &cursor->head,
                           &start->run)) {
            skip_to(reader, cursor, &cursor->head);
            break;
        }
        start->rest = (struct unread){start->run.bytes, start->run.bytes + start->run.size};
        if (take_header(start) && start->time <= cursor->head.time)
            return start->time <= reader->horizon;
        skip_to(reader, cursor, &start->run.end);
    }
    return false;
}

/*
 * A thread may move between rings while their heads are read. But whatever it wrote before a
 * record that a first reading saw is there for a second, so the first gives the horizon.
 */
static void read_heads(struct queue_reader *reader)
{
    reader->horizon = 0;
    for (int reading = 0; reading < 2; reading++) {
        for (uint32_t index = 0; index < ring_count(&reader->map->geometry); index++) {
            struct ring_mark *head = &reader->cursors[index].head;

            if (ring_read_head(reader->map, index, head) && !reading &&
                head->time > reader->horizon)
                reader->horizon = head->time;
        }
    }
}

static bool offer_earliest(struct queue_reader *reader, struct record_start *earliest)
{
    bool found = false;

    for (uint32_t index = 0; index < ring_count(&reader->map->geometry); index++) {
        struct record_start start;

        if (!peek(reader, &reader->cursors[index], &start))
            continue;
        found = true;
        if (!earliest->cursor || start.time < earliest->time)
            *earliest = start;
    }
    return found;
}

/* False for a record that is not to be handed on. */
static bool consume(struct record_start *start, struct queued_event *event)
{
    struct queue_cursor *cursor = start->cursor;
    const bool was_read = cursor->is_catching_up;

    if (!take_body(start, event)) {
        skip_to(start->reader, cursor, &start->run.end);
        return false;
    }
    cursor->next.position += start->rest.at - start->run.bytes;
    cursor->next.time = start->time;
    cursor->next.count++;
    cursor->is_catching_up &= cursor->next.position != cursor->resume_at;

    /* A ring refuses records only while its head is at the end of a block. */
    const bool precedes_loss =
        start->rest.at == start->rest.end && start->run.end.lost != cursor->next.lost;
    event->is_beside_loss = cursor->follows_loss || precedes_loss;
    cursor->follows_loss = precedes_loss;
    if (precedes_loss)
        cursor->next.lost = start->run.end.lost;
    start->reader->unreleased = cursor;
    return !was_read;
}

/* It first gives back the room of the event before. */
static struct record_start find_earliest(struct session *queue)
{
    struct record_start earliest = {0};

    FOR_EACH_BUFFER(buffer, queue) {
        struct queue_reader *reader = buffer->reader;

        if (reader->unreleased)
            release(reader, TAKE(reader->unreleased));
        if (!offer_earliest(reader, &earliest)) {
            read_heads(reader);
            offer_earliest(reader, &earliest);
        }
    }
    return earliest;
}

uint64_t queue_next_time(struct session *queue)
{
    const struct record_start earliest = find_earliest(queue);

    return earliest.cursor ? earliest.time ?: 1 : 0;
}

bool queue_next(struct session *queue, struct queued_event *event)
{
    for (uint32_t passed = 0; passed < MOST_PASSED_OVER; passed++) {
        struct record_start earliest = find_earliest(queue);

        if (!earliest.cursor)
            return false;
        if (consume(&earliest, event))
            return true;
    }
    eventfd_write(queue->engine->queue_alarm, 1);
    return false;
}

static uint64_t sum_heads(const struct ring_map *map)
{
    uint64_t sum = 0;

    for (uint32_t index = 0; index < ring_count(&map->geometry); index++)
        sum += LOAD(&map->set->rings[index].head, RELAXED);
    return sum;
}

static void *listen_to_writers(void *argument)
{
    struct queue_reader *reader = argument;
    struct ring_set *set = reader->map->set;

    for (uint64_t announced = 0, sleeps = 0;; sleeps++) {
        const uint32_t bell = LOAD(&set->bell, SEQ_CST);

        if (LOAD(&reader->closing, SEQ_CST))
            return NULL;
        /* Pairs with the fence in ring_wake_listener(). */
        STORE(&set->drain_asleep, (uint32_t)sleeps << 1 | 1, RELAXED);
        __atomic_thread_fence(__ATOMIC_SEQ_CST);

        const uint64_t heads = sum_heads(reader->map);
        if (heads == announced) {
            futex_wait(&set->bell, bell, LOAD(&set->must_poll, SEQ_CST) ? POLL_NS : WAIT_FOREVER);
            continue;
        }
        STORE(&set->drain_asleep, 0, RELAXED);
        announced = heads;
        eventfd_write(reader->alarm, 1);
        usleep(REST_US);
    }
}

struct error *queue_reader_open(struct session *session, struct channel_buffer *buffer)
{
    struct queue_reader *reader = buffer->reader = NEW(struct queue_reader);

    reader->map = &buffer->drain.group.map;
    reader->catalog = buffer->drain.catalog;
    reader->alarm = session->engine->queue_alarm;
    resume(reader, session->config->channels.items);

    const int failure = start_quiet_thread(&reader->listener, listen_to_writers, reader);
    reader->is_listening = !failure;
    return failure ? error_system(failure, "Cannot start a thread") : NULL;
}

void queue_reader_close(struct queue_reader *reader)
{
    STORE(&reader->closing, true, SEQ_CST);
    /* A program can put the bell back, so one ring may not do. */
    while (reader->is_listening && futex_ring(&reader->map->set->bell) >= 0 &&
           pthread_tryjoin_np(reader->listener, NULL) != 0)
        usleep(REST_US / 4);
    description_vector_free(&reader->descriptions);
    free(reader->cursors);
    free(reader);
}

uint64_t queue_lost(const struct session *queue)
{
    uint64_t lost = 0;

    FOR_EACH_BUFFER(buffer, queue) {
        const struct ring_map *map = &buffer->drain.group.map;

        for (uint32_t index = 0; index < ring_count(&map->geometry); index++)
            lost += LOAD(&map->set->rings[index].lost, RELAXED);
        lost += buffer->reader->unreadable;
    }
    return lost;
}
