/* The columns that say which thread a row is of, in the tables that come from the analysis. */
#pragma once

#include "views/rows/table.h"
#include "views/text/call_fields.h"

/* A table's other own values count on from FIRST_OTHER_VALUE. */
enum thread_value {
    THREAD_PID = 1,
    THREAD_TID,
    THREAD_NAME,
    THREAD_PROCESS,
    THREAD_TASK,
    FIRST_OTHER_VALUE,
};

/* clang-format off */
#define THREAD_COLUMNS                                                                             \
    {THREAD_PID, {"pid", ROW_INTEGER, .is_coarse = true}},                                         \
    {THREAD_TID, {"tid", ROW_INTEGER, .is_coarse = true}},                                         \
    {THREAD_NAME, {"thread", ROW_TEXT, .is_coarse = true}},                                        \
    {THREAD_PROCESS, {"process", ROW_TEXT, .is_hidden = true, .is_coarse = true}},                 \
    {THREAD_TASK, {"task", ROW_INTEGER, .is_hidden = true, .is_coarse = true}}
/* clang-format on */

static inline struct row_cell thread_cell(const struct analysis *analysis,
                                          const struct traced_thread *thread, int value)
{
    switch (value) {
    case THREAD_PID:
        return id_cell(thread->knows_pid ? thread->own_pid : 0);
    case THREAD_TID:
        return id_cell(thread->own_tid);
    case THREAD_NAME:
        return name_cell(thread_name_of(analysis, thread));
    case THREAD_PROCESS:
        return name_cell(process_name_of(analysis, thread));
    default:
        return id_cell(thread->tid);
    }
}
