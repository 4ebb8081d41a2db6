/*
 * Puts a scan's rows in the order that GROUP BY needs. SQLite would sort them by comparing row with
 * row, which takes ten times as long as reading them. This gathers them by a hash of their key and
 * sorts only the keys. When its memory is full it writes a sorted run to a file, to merge them
 * last.
 */
#pragma once

#include "views/rows/scan.h"

struct group_key {
    size_t place; /* among the scan's columns */
    bool descends;
};

typedef VECTOR(struct group_key) group_keys;

/* As row_scan_run(). The rows of one key keep their order. */
MUST_CHECK struct error *row_scan_run_grouped(struct row_scan *scan, const group_keys *keys);
