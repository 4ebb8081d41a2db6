/* noise COUNT SIZE: events of SIZE bytes that nothing can compress, among others of every shape. */
#include <sillage.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const size_t size = atol(argv[argc - 1]);
    unsigned char *bytes = calloc(size + 3, 1);

    for (long count = atol(argv[1]); count--;) {
        for (size_t at = 0; at < size; at++)
            bytes[at] = random();
        sillage_event(test, noise, sillage_bytes(bytes, bytes, size));
        sillage_event(test, shapes, sillage_string(text, &"several words"[count % 9]),
                      sillage_array(few, bytes, 3), sillage_float(half, count / 2.0));
        sillage_event(test, bare);
    }
    free(bytes);
    return 0;
}
