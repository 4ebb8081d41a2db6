/* The values of counters over time, in bounded memory. Merging points keeps their extremes. */
#pragma once

#include "analysis/analysis.h"

struct point {
    int64_t time;
    double least, most, last;
};

struct plot {
    const struct activity *counter;
    VECTOR(struct point) points;
    uint64_t resolution; /* 0 while each point is one value */
};

struct plots {
    VECTOR(struct plot) all;
    bool overflowed;
};

enum {
    MOST_PLOTS = 32
};

void plots_add(struct plots *plots, const struct activity *counter, int64_t time, double value);
void plots_free(struct plots *plots);
