/* For code in the traced program that wants to hear of a thread's end, and may not allocate. */
#pragma once

#include <pthread.h>

/* glibc has room for so many keys in each thread, and allocates when a later one is first set. */
enum {
    KEYS_WITH_ROOM = 32
};

/* Does nothing where it would allocate, so the caller must cope with a thread that ends unheard. */
static inline void thread_key_try_set(pthread_key_t key, const void *value)
{
    if (key < KEYS_WITH_ROOM)
        pthread_setspecific(key, value);
}
