/*
 * The small pieces of the page's data: times, names, events and blocks. script/source.js describes
 * them from the other side.
 */
#pragma once

#include "analysis/timeline/index.h"
#include "analysis/timeline/sheet.h"
#include "base/buffer.h"
#include "views/json.h"

enum {
    LONGEST_PAGE_TEXT = 300
};

/* Texts that the data refers to by their place. The first stands for those that found no room. */
struct dictionary {
    json_object *entries;
    size_t room; /* in bytes */
    struct map places;
};

struct page_texts {
    struct analysis *analysis;
    const struct trace_index *index; /* if the analysis is not the one that the page first showed */
    int64_t start;                   /* from which times count */
    size_t longest_value;
    struct dictionary names, shapes;
};

/* The caller then sets `start`. `room` is for the names. */
void page_texts_start(struct page_texts *texts, struct analysis *analysis, size_t room);
void page_texts_free(struct page_texts *texts);
#define AUTO_PAGE_TEXTS __attribute__((cleanup(page_texts_free)))
/* Adds the dictionaries to an object, and gives that. */
json_object *page_with_texts(const struct page_texts *texts, json_object *data);

json_object *json_of_items(json_object *const *items, size_t count);
#define JSON_ARRAY(...) \
    json_of_items((json_object *[]){__VA_ARGS__}, COUNT_OF(((json_object *[]){__VA_ARGS__})))

/* A JSON string that is cut to `most` bytes, and has no `<` that could end a script element. */
void page_append_text(struct buffer *out, const char *text, size_t most);
/* NULL is null. */
json_object *page_text(const char *text, size_t most);

static inline int64_t page_time(const struct page_texts *texts, int64_t time)
{
    return (int64_t)((uint64_t)time - texts->start);
}

static inline uint32_t page_thread(const struct page_texts *texts,
                                   const struct traced_thread *thread)
{
    return texts->index ? index_tid(texts->index, thread) : thread->tid;
}

unsigned page_activity(struct page_texts *texts, const struct activity *activity);
/* Gives a class's place in `shapes`, or 0. */
unsigned page_shape(struct page_texts *texts, const struct event_class *class);
/* [thread, begin, duration], or null. */
json_object *page_instance(const struct page_texts *texts, const struct instance *instance);
/* The blocks of a row, as an array of numbers. */
void page_append_blocks(struct page_texts *texts, struct buffer *out,
                        const timeline_blocks *blocks);
