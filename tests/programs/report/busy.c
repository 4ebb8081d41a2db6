/* Writes a stream of many events for tests/harness/reporting.py's metadata, sooner than Python. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ENTRY,
    EXIT,
    LEVEL,
    NOTE,
    THREADS = 8,
    PACKET_EVENTS = 10000
};

static uint64_t now;

static void put(FILE *out, uint64_t value, int size)
{
    fwrite_unlocked(&value, size, 1, out);
}

static void put_event(FILE *out, int id, int thread, uint64_t value)
{
    put(out, id, 4);
    put(out, now += 20 + random() % 4000, 8);
    put(out, 1, 4);
    put(out, thread + 1, 4);
    if (id != EXIT)
        put(out, value, 8);
}

static void put_events(FILE *out, int count, int first)
{
    static int depths[THREADS];

    for (int i = first; i < first + count; i++) {
        int thread = random() % THREADS;

        if (i % 1000003 == 77)
            put_event(out, NOTE, thread, i);
        else if (i % 50 == 0)
            put_event(out, LEVEL, thread, i == 500000 ? 9999 : random() % 100);
        else if (depths[thread] > random() % 24)
            put_event(out, EXIT, thread, --depths[thread]);
        else
            put_event(out, ENTRY, thread, 0x1000 * ++depths[thread] + random() % 200);
    }
}

int main(int argc, char **argv)
{
    for (int done = 0; argc == 2 && done < atoi(argv[1]); done += PACKET_EVENTS) {
        char *events;
        size_t size;
        uint64_t begin = now;
        FILE *packet = open_memstream(&events, &size);

        put_events(packet, PACKET_EVENTS, done);
        fclose(packet);
        put(stdout, 0xc1fc1fc1, 4);
        put(stdout, begin, 8);
        put(stdout, now, 8);
        put(stdout, 8 * (56 + size), 8);
        put(stdout, 8 * (56 + size), 8);
        put(stdout, done / PACKET_EVENTS, 8);
        put(stdout, 0, 8);
        put(stdout, 0, 4);
        fwrite(events, 1, size, stdout);
        free(events);
    }
    return 0;
}
