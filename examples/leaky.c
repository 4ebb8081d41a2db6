/* Both functions allocate through one wrapper. One needs much for a while, and the other leaks. */
#include <stdlib.h>
#include <string.h>

static void *checked_malloc(size_t size)
{
    void *block = malloc(size);

    if (!block)
        abort();
    return memset(block, 1, size);
}

static void load_table(void)
{
    free(checked_malloc(8 << 20));
}

static int answer(int request)
{
    char *reply = checked_malloc(2000);

    if (request % 10 == 0)
        return -1;
    free(reply);
    return 0;
}

int main(void)
{
    load_table();
    for (int request = 0; request < 20000; request++)
        answer(request);
    return 0;
}
