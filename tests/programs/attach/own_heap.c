/*
 * An allocator that stands in front of libc's, and aborts if it is entered twice at once or given a
 * block of another's. With HOLD set, a signal interrupts it, whose handler waits for a byte of
 * input.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Alignas(16) char heap[64 << 20];
static size_t used;
static volatile int is_inside;

static void on_signal(int number)
{
    (void)number;
    write(1, "inside\n", 7);
    read(0, &(char){0}, 1);
}

void *malloc(size_t size)
{
    if (is_inside++)
        abort();
    if (size == 100 && getenv("HOLD")) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
    }

    size_t *header = (size_t *)(heap + used);
    used += (size + 31) & -(size_t)16;
    *header = size;
    is_inside--;
    return header + 2;
}

void free(void *ptr)
{
    if (is_inside || (ptr && (size_t)((char *)ptr - heap) >= sizeof heap))
        abort();
}

void *calloc(size_t nmemb, size_t size)
{
    return malloc(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    void *moved = malloc(size);
    const size_t before = ptr ? ((size_t *)ptr)[-2] : 0;

    free(ptr);
    return ptr ? memcpy(moved, ptr, before < size ? before : size) : moved;
}
