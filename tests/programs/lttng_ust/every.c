/* Fires each tracepoint of every.h. It is compiled both as C and as C++. */
#include "every.h"

#include <arpa/inet.h>
#include <string.h>
#ifndef WITHOUT_MESSAGES
#include <lttng/tracef.h>
#include <lttng/tracelog.h>
/* LTTng 2.13.5 takes the old names of levels only after they have been expanded. */
#define LOG(...) tracelog(__VA_ARGS__)
#endif

int main(void)
{
    static const int states[] = {0, -5, 15, 20, 30, 7};
    static const int16_t shorts[] = {1, -2, 0x1234};
    static char large[20000];
    const struct in_addr from = {htonl(0x7F000001)}, to = {htonl(0x7F000102)};

    tracepoint(every, nothing);
    tracepoint(every, void_list);
    tracepoint(every, plain, -300, 0.125);
    for (unsigned i = 0; i < sizeof states / sizeof *states; i++)
        tracepoint(every, numbers, states[i], (void *)0xABC0, htonl(0xFFFE0304));
    tracepoint(every, strings, "caf\xc3\xa9 \"quoted\"", -1, htons(8080));
    tracepoint(every, strings, NULL, 1, 0);
    memset(large, 'x', sizeof large - 1);
    tracepoint(every, strings, large, 2, 0);
    tracepoint(every, one_buffer, from, to);
    tracepoint(every, arrays, shorts, "abcdef");
    tracepoint(every, sequences, shorts, "abcdef", 3);
    tracepoint(every, sequences, shorts, "", 0);
    if (tracepoint_enabled(every, first))
        do_tracepoint(every, first, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    do_tracepoint(every, second, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1);
    do_tracepoint(every, nothing);
#ifndef WITHOUT_MESSAGES
    tracef("plain");
    tracef("%s %600d", "long", 1);
    LOG(TRACE_ERR, "failed: %d", 5);
    LOG(TRACE_DEBUG_LINE, "here");
#endif
    return 0;
}
