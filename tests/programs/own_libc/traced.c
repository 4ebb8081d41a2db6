/* Has its own memcpy, strlen, clock and allocator, each with an event. */
#include <sillage.h>
#include <stdio.h>
#include <time.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), __libc_free(void *);

void *memcpy(void *to, const void *from, size_t size)
{
    sillage_event(own, copy, sillage_string(who, "memcpy"));
    for (size_t at = 0; at < size; at++)
        ((volatile char *)to)[at] = ((const char *)from)[at];
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;

    sillage_event(own, measure, sillage_string(text, text));
    while (((const volatile char *)text)[length])
        length++;
    return length;
}

/* A simulation's clock, which stands still. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    sillage_event(own, tell_time, sillage_int(clock, clock));
    *now = (struct timespec){0};
    return 0;
}

void *malloc(size_t size)
{
    sillage_event(heap, malloc, sillage_int(size, size));
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    sillage_event(heap, calloc, sillage_int(size, count * size));
    return __libc_calloc(count, size);
}

void free(void *block)
{
    sillage_event(heap, free, sillage_int(is_null, !block));
    __libc_free(block);
}

/* The names of the library's insides are the program's to use too. */
int process, seal, this_thread, no_binding;

static void work(void)
{
    struct timespec now;
    char copy[8];

    memcpy(copy, "seven..", strlen("seven..") + 1);
    clock_gettime(CLOCK_MONOTONIC, &now);
    free(malloc(1));
}

/* Before any library's constructor. */
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = work;

int main(void)
{
    sillage_event(own, begin, sillage_int(n, 0));
    for (int round = 0; round < 100; round++)
        work();
    sillage_event(own, end, sillage_int(n, 0));
}
