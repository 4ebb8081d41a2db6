/*
 * What `sillage ui` serves: a trace, its index, and an analysis that stands at the first event.
 * Each question is answered by a fork, which finds that analysis ready and may do with it what it
 * likes. So answers share no state, and one that nobody waits for any more is simply killed.
 */
#pragma once

#include "views/page/overview.h"

struct site {
    struct report_request request; /* whose paths must be resolved */
    struct analysis *analysis;
    struct trace_index *index;
    char *cache_path; /* or NULL, if the index could not be kept */
    bool was_built;
};

/* Sets all but `request`, and builds the index if it has to. Free the site even if it fails. */
MUST_CHECK struct error *site_open(struct site *site);
void site_free(struct site *site);

struct question {
    struct site *site;
    const char *(*look_up)(void *context, const char *name); /* NULL if it was not given */
    void *context;
    struct page_texts texts;
};

/* "" if it was not given. */
const char *question_text(const struct question *question, const char *name);
/* 0 if it was not given. */
int64_t question_number(const struct question *question, const char *name);
/* The page counts from the start, and the trace from its clock's origin. */
int64_t question_time(const struct question *question, const char *name);

typedef struct error *answerer(struct question *question, json_object **answer);
MUST_CHECK answerer answer_view, answer_stretch, answer_explain; /* in answers.c */
MUST_CHECK answerer answer_events, answer_details, answer_sql;   /* each in a file of its own */

extern const struct page_limits site_limits;

/* Listens on loopback, prints the address, and answers until SIGINT, SIGTERM or SIGHUP. */
MUST_CHECK struct error *site_serve(struct site *site, uint16_t port);
