/* Emits eight events with a field of each kind, for filters to choose from. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "filter_fields_provider.h"

int main(void)
{
    const char *words[] = {"", "apple", "apricot", "a*", "a\\b", "banana", NULL, "caf\xc3\xa9"};
    const int16_t numbers[] = {5, -4, 3, -2, 1, 0, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    const char *letters = "abcdefghijklmnop";

    for (int n = 0; n < 8; n++)
        tracepoint(fields, all, n, words[n], numbers + n % 2, letters + n % 2);
    return 0;
}
