/* In each of so many rounds, emits eight events with a field of each kind for filters to choose. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "fields_provider.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    const char *words[] = {"", "apple", "apricot", "a*", "a\\b", "banana", NULL, "caf\xc3\xa9"};
    const int16_t numbers[] = {5, -4, 3, -2, 1, 0, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    const char *letters = "abcdefghijklmnop";

    for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : 1); round++)
        for (int n = 0; n < 8; n++)
            tracepoint(fields, all, round, n, words[n], numbers + n % 2, letters + n % 2);
    return 0;
}
