#include "views/page/texts.h"

#include "views/page/events.h"
#include "views/text/append.h"
#include "views/text/json.h"

#include <sys/param.h>

enum {
    ROOM_OF_NAMES_TO_SHAPES = 4
};

void page_texts_start(struct page_texts *texts, struct analysis *analysis, size_t room)
{
    *texts = (struct page_texts){
        .analysis = analysis,
        .longest_value = LONGEST_PAGE_TEXT,
        .names = {JSON_ARRAY(JSON_ARRAY(json_object_new_string("(name left out)"))), .room = room},
        .shapes = {JSON_ARRAY(NULL), .room = room / ROOM_OF_NAMES_TO_SHAPES},
    };
}

void page_texts_free(struct page_texts *texts)
{
    json_object_put(texts->names.entries);
    json_object_put(texts->shapes.entries);
    map_free(&texts->names.places);
    map_free(&texts->shapes.places);
}

json_object *page_with_texts(const struct page_texts *texts, json_object *data)
{
    json_object_object_add(data, "names", json_object_get(texts->names.entries));
    json_object_object_add(data, "shapes", json_object_get(texts->shapes.entries));
    return data;
}

json_object *json_of_items(json_object *const *items, size_t count)
{
    json_object *array = json_object_new_array_ext(count);

    for (size_t i = 0; i < count; i++)
        json_object_array_add(array, items[i]);
    return array;
}

void page_append_text(struct buffer *out, const char *text, size_t most)
{
    AUTO_FREE char *json = json_quote(text, most);

    for (char *rest = json; rest;) {
        buffer_append_string(out, strsep(&rest, "<"));
        buffer_append_string(out, rest ? "\\u003c" : "");
    }
}

json_object *page_text(const char *text, size_t most)
{
    struct buffer json = {0};

    if (!text)
        return NULL;
    page_append_text(&json, text, most);
    return json_verbatim(buffer_take(&json));
}

static unsigned add_entry(struct dictionary *dictionary, uint64_t key, json_object *entry)
{
    dictionary->room -= MIN(strlen(json_text_of(entry)) + 1, dictionary->room);
    json_object_array_add(dictionary->entries, entry);
    map_set(&dictionary->places, key, dictionary->places.count + 1);
    return dictionary->places.count;
}

static unsigned place_name(struct page_texts *texts, uint64_t key, struct block_name name)
{
    const unsigned place = map_get(&texts->names.places, key);

    if (place || !texts->names.room)
        return place;

    json_object *entry = JSON_ARRAY(page_text(name.name, texts->longest_value));
    if (name.source && *name.source)
        json_object_array_add(entry, page_text(name.source, LONGEST_PAGE_TEXT));
    return add_entry(&texts->names, key, entry);
}

unsigned page_activity(struct page_texts *texts, const struct activity *activity)
{
    return place_name(texts, activity->index + (texts->index ? texts->index->names.count : 0),
                      (struct block_name){activity->name, activity->source});
}

unsigned page_shape(struct page_texts *texts, const struct event_class *class)
{
    const unsigned place = map_get(&texts->shapes.places, class->index);

    if (place || !texts->shapes.room)
        return place;
    return add_entry(&texts->shapes, class->index,
                     describe_shape(&texts->analysis->infos[class->index], class));
}

json_object *page_instance(const struct page_texts *texts, const struct instance *instance)
{
    if (!instance || !instance->thread)
        return NULL;
    if (!instance->begin && !instance->duration)
        return JSON_ARRAY(json_number(page_thread(texts, instance->thread)));
    return JSON_ARRAY(json_number(page_thread(texts, instance->thread)),
                      json_object_new_int64(page_time(texts, instance->begin)),
                      json_number(instance->duration));
}

static void append_number(struct buffer *out, uint64_t number, bool is_signed)
{
    append_decimal(out, number, is_signed);
    append_string(out, ",");
}

static unsigned name_of_block(struct page_texts *texts, const struct timeline_block *block)
{
    if (texts->index)
        return place_name(texts, block->name,
                          index_name(texts->index, texts->analysis, block->name));
    return page_activity(texts, texts->analysis->activities.all.items[block->name]);
}

/* They grow with the events, so they are written as text/json.h explains. */
void page_append_blocks(struct page_texts *texts, struct buffer *out, const timeline_blocks *blocks)
{
    static const struct field real = {.kind = FIELD_REAL, .bits = 64};
    int64_t last_begin = texts->start;

    append_string(out, "[");
    VECTOR_FOR_EACH(block, blocks) {
        const uint64_t length = (uint64_t)block->end - block->begin;

        append_number(out, (uint64_t)block->begin - last_begin, true);
        append_number(out, block->count, false);
        last_begin = block->begin;
        if (block->flags & ITEM_IS_POINT) {
            json_append_value(out, &real, &(struct value){.real = block->value});
            append_string(out, ",");
            continue;
        }
        append_number(out, length, false);
        append_number(out, name_of_block(texts, block), false);
        if (block->count == 1)
            append_number(out, block->flags % ITEM_IS_POINT, false);
        else
            append_number(out, length ? MIN(100.0 * block->busy / length + 0.5, 100) : 0, false);
    }
    json_close(out, "]");
}
