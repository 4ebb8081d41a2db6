/* service COUNT [FILE]: emits COUNT numbers. With a file, it first waits until that exists. */
#include <sillage.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **words)
{
    puts("started");
    fflush(stdout);
    while (count > 2 && access(words[2], F_OK) != 0)
        usleep(250000);
    for (int n = 0; n < atoi(words[1]); n++)
        sillage_event(service, step, sillage_int(n, n));
    puts("finished");
    return 0;
}
