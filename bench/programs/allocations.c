/* Allocates and frees from 1,024 paths that are 15 calls deep, with some thousand blocks held. */
#include <stdlib.h>

enum {
    BITS = 10,
    HELD = 4096,
};

static void *volatile held[HELD];

static __attribute__((noipa)) void left(long number, int bit);
static __attribute__((noipa)) void right(long number, int bit);

#define BRANCH(name, size)                                       \
    static void name(long number, int bit)                       \
    {                                                            \
        if (bit--) {                                             \
            (number >> bit & 1 ? right : left)(number, bit);     \
        } else {                                                 \
            free(held[number % HELD]);                           \
            held[number % HELD] = malloc((size) + number % 200); \
        }                                                        \
        __asm__ volatile("");                                    \
    }

BRANCH(left, 16)
BRANCH(right, 300)

int main(int argc, char **argv)
{
    for (long number = argc > 1 ? atol(argv[1]) : 0; number--;)
        left(number, BITS);
    return 0;
}
