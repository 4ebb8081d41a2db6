/*
 * Stands in for libFuzzer in the tests: gives a target each named file, and then a fixed series of
 * damaged copies of it.
 */
#include "fuzz.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_SEED_BYTES = 1 << 20,
    COPIES = 500,
};

/* The copy has exactly the input's size, so that AddressSanitizer sees a read past its end. */
static void run_damaged(const uint8_t *seed, size_t size, int changes)
{
    if (changes && random() % 4 == 0)
        size = 1 + random() % size;

    AUTO_FREE uint8_t *input = memcpy(allocate(size, 1), seed, size);
    while (changes--)
        input[random() % size] = random() % 2 ? seed[random() % size] : random();
    LLVMFuzzerTestOneInput(input, size);
}

int main(int argc, char **argv)
{
    static uint8_t seed[MOST_SEED_BYTES];

    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");

        if (!file) {
            perror(argv[i]);
            return 1;
        }

        size_t size = fread(seed, 1, sizeof seed, file);
        fclose(file);
        srandom(1);
        for (int copy = 0; size && copy <= COPIES; copy++)
            run_damaged(seed, size, copy ? 1 + copy % 3 : 0);
    }
    printf("replayed %d\n", argc - 1);
    return 0;
}
