#include "analysis/timeline/plots.h"

#include <math.h>
#include <sys/param.h>

enum {
    MOST_POINTS = 600
};

static bool absorb(const struct plot *plot, struct point *point, const struct point *next)
{
    if ((uint64_t)(next->time - point->time) >= plot->resolution)
        return false;
    point->least = MIN(point->least, next->least);
    point->most = MAX(point->most, next->most);
    point->last = next->last;
    return true;
}

static void coarsen(struct plot *plot)
{
    struct point *last = plot->points.items;

    plot->resolution = plot->resolution * 2 ?: 1;
    for (size_t i = 1; i < plot->points.count; i++)
        if (!absorb(plot, last, &plot->points.items[i]))
            *++last = plot->points.items[i];
    plot->points.count = last + 1 - plot->points.items;
}

static struct plot *plot_of(struct plots *plots, const struct activity *counter)
{
    VECTOR_FOR_EACH(plot, &plots->all)
        if (plot->counter == counter)
            return plot;
    if (plots->all.count == MOST_PLOTS) {
        plots->overflowed = true;
        return NULL;
    }

    struct plot *plot = VECTOR_ADD(&plots->all);
    plot->counter = counter;
    return plot;
}

void plots_add(struct plots *plots, const struct activity *counter, int64_t time, double value)
{
    struct plot *plot = isfinite(value) ? plot_of(plots, counter) : NULL;
    struct point point = {time, value, value, value};

    if (!plot)
        return;
    if (!plot->points.count || !absorb(plot, &plot->points.items[plot->points.count - 1], &point))
        *VECTOR_ADD(&plot->points) = point;
    while (plot->points.count > MOST_POINTS)
        coarsen(plot);
}

void plots_free(struct plots *plots)
{
    VECTOR_FOR_EACH(plot, &plots->all)
        VECTOR_FREE(&plot->points);
    VECTOR_FREE(&plots->all);
}
