/* Events that carry their writer and their number, so that a trace shows any that is missing. */
#pragma once

#include <sillage.h>
#include <stdint.h>

/* `check` shows a record that was torn. */
static inline void emit_numbered(int writer, int64_t number)
{
    sillage_event(test, numbered, sillage_int(writer, writer), sillage_int(number, number),
                  sillage_int(check, (uint32_t)(number * 2654435761U + writer)));
}

/*
 * The same with a string whose length varies, which takes the other way into the ring. It is never
 * empty, because babeltrace2 2.0 prints an earlier event's text in place of an empty string.
 */
static inline void emit_worded(int writer, int64_t number)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz";

    sillage_event(test, worded, sillage_int(writer, writer),
                  sillage_string(text, letters + number % (sizeof letters - 1)),
                  sillage_int(number, number),
                  sillage_int(check, (uint32_t)(number * 2654435761U + writer)));
}

static inline void emit_either(int writer, int64_t number)
{
    if (number % 5 == 4)
        emit_worded(writer, number);
    else
        emit_numbered(writer, number);
}
