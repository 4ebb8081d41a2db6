/* again N: records one event, and replaces itself with `again N-1` until that is 0. */
#include <sillage.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const int left = argc > 1 ? atoi(argv[1]) - 1 : 0;
    char next[16];

    sillage_event(test, tick, sillage_int(left, left));
    snprintf(next, sizeof next, "%d", left);
    return left > 0 ? execl(argv[0], argv[0], next, NULL) : 0;
}
