#include "views/rows/scan.h"

#include "analysis/observer.h"
#include "analysis/symbols/stacks.h"
#include "base/sorted.h"
#include "base/units.h"

#include <sys/param.h>

enum {
    EVENTS_BETWEEN_CHECKS = 1024
};

static bool is_number(struct row_cell cell)
{
    return cell.type == CELL_INTEGER || cell.type == CELL_REAL;
}

static long double number_of(struct row_cell cell)
{
    return cell.type == CELL_REAL ? (long double)cell.real : (long double)cell.integer;
}

int cell_compare(struct row_cell left, struct row_cell right)
{
    if (left.type == CELL_INTEGER && right.type == CELL_INTEGER)
        return COMPARE(left.integer, right.integer);
    if (left.type == CELL_TEXT && right.type == CELL_TEXT)
        return memcmp(left.text, right.text, MIN(left.length, right.length))
                   ?: COMPARE(left.length, right.length);
    return is_number(left) && is_number(right) ? COMPARE(number_of(left), number_of(right))
                                               : COMPARE(left.type, right.type);
}

bool row_condition_admits_other(const struct row_condition *condition, struct row_cell cell)
{
    if (cell.type == CELL_NULL || condition->value.type == CELL_NULL)
        return false;
    if (is_number(cell) != is_number(condition->value))
        return true;

    const int order = cell_compare(cell, condition->value);
    return condition->outcomes & (order < 0 ? IF_BELOW : order ? IF_ABOVE : IF_EQUAL);
}

struct row_cell numbered_stack_cell(struct modules *modules, uint64_t number,
                                    struct buffer *scratch)
{
    const struct named_stack *innermost = stack_named(modules, number);

    for (const struct named_stack *stack = innermost; stack; stack = stack->caller) {
        buffer_append_string(scratch, scratch->size ? STACK_SEPARATOR : "");
        buffer_append_string(scratch, stack->frame->name);
    }
    if (innermost && innermost->is_cut)
        buffer_append_string(scratch, STACK_SEPARATOR "...");
    return buffer_cell(scratch);
}

bool row_scan_wants_name(const struct row_scan *scan, const char *name)
{
    if (scan->table->subject && strcmp(scan->table->subject, name) != 0)
        return false;
    return !scan->wants_name || scan->wants_name(scan->names_context, name);
}

bool row_scan_uses(const struct row_scan *scan, size_t column)
{
    VECTOR_FOR_EACH(given, &scan->columns) {
        if (*given == column)
            return true;
    }
    VECTOR_FOR_EACH(condition, &scan->conditions) {
        if (condition->column == column)
            return true;
    }
    return false;
}

void row_scan_tell_of_loss(struct row_scan *scan, uint64_t events, uint64_t packets, uint64_t count)
{
    if (events)
        *VECTOR_ADD(&scan->caveats) = format_string(
            "LOST: %s events were discarded, so rows may be missing. The table `losses` says when.",
            show_count(events).text);
    if (packets || (count && !events))
        *VECTOR_ADD(&scan->caveats) =
            copy_string("LOST: an unknown number of events are gone, so rows may be missing. The "
                        "table `losses` says when.");
}

struct error *row_scan_observe(struct row_scan *scan, const struct observer *observer,
                               struct analysis **analysis)
{
    const struct observer whole = observer_completed(*observer);

    TRY(analysis_open(scan->catalog->request, &whole, analysis));
    while (!scan->is_stopped && analysis_read(*analysis, EVENTS_BETWEEN_CHECKS))
        continue;
    if (scan->is_stopped) {
        /* The other caveats are true only of a whole trace. */
        row_scan_tell_of_loss(scan, (*analysis)->lost_events, (*analysis)->lost_packets,
                              (*analysis)->losses);
        return NULL;
    }
    TRY(analysis_finish(*analysis));
    analysis_caveats(*analysis, &scan->caveats);
    return NULL;
}

struct error *row_scan_run(struct row_scan *scan)
{
    scan->cells = allocate(scan->columns.count + 1, sizeof *scan->cells);
    scan->scratch = allocate(scan->columns.count + 1, sizeof *scan->scratch);
    return scan->table->read(scan);
}

void row_scan_free(struct row_scan *scan)
{
    for (size_t i = 0; scan->scratch && i <= scan->columns.count; i++)
        buffer_free(&scan->scratch[i]);
    free(TAKE(scan->scratch));
    free(TAKE(scan->cells));
    VECTOR_FREE(&scan->columns);
    VECTOR_FREE(&scan->conditions);
    string_vector_free(&scan->caveats);
}
