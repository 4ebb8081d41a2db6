/* What the page knows of a whole trace, or of a stretch of it: tables, trees and histograms. */
#pragma once

#include "views/page/texts.h"

/* Each part has a limit in bytes or in items, and says how much it has left out. */
struct page_limits {
    size_t table_size, table_rows;
    size_t flame_nodes;
    size_t histograms_size;
    size_t threads_size;
};

/* Neither has the dictionaries, since the caller may have more to add to those. */
json_object *page_findings(struct page_texts *texts, const struct findings *findings,
                           const struct page_limits *limits);
/* The same, with the trace's name and length and the outline of its timeline. */
json_object *page_overview(struct page_texts *texts, const struct findings *findings,
                           const struct page_limits *limits, const struct timeline_outline *outline,
                           const char *path);
/* False for the rows of a thread that the trace knows only in part. */
bool page_shows_row(const struct analysis *analysis, const struct timeline_row *row);

/* Writes the page around its data. With NULL for that, the page asks a server. */
void page_write(FILE *out, const char *data);
