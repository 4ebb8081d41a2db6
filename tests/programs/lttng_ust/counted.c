/* counted COUNT: emits the numbers from 1 on. */
#include "tick.h"

#include <stdlib.h>

int main(int count, char **words)
{
    for (int n = 1; count == 2 && n <= atoi(words[1]); n++)
        tracepoint(tick, step, "counted", n);
    return 0;
}
