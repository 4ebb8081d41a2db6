/* For each line of input, emits an event with a text of that many bytes, and echoes the line. */
#include <sillage.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    static char text[1 << 16];

    for (int size, number = 0; scanf("%d", &size) == 1; number++) {
        memset(text, 'x', size);
        text[size] = 0;
        sillage_event(test, sized, sillage_int(number, number), sillage_string(text, text));
        printf("%d\n", size);
        fflush(stdout);
    }
    return 0;
}
