/* awkward CASE: events that are hard to record. */
#include <pthread.h>
#include <sillage.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile char shifting[40] = "the end of this keeps moving about";

static void *shift(void *unused)
{
    for (;;)
        shifting[9] = shifting[9] ? 0 : 'x';
    return unused;
}

static void emit_shifting_strings(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, shift, NULL);
    for (int number = 0; number < 20000; number++)
        sillage_event(test, shifting, sillage_string(text, (const char *)shifting),
                      sillage_int(number, number));
}

static void emit_sizes(void)
{
    static char text[1 << 16];

    for (size_t size = 1; size < sizeof text; size = 2 * size + 1) {
        memset(text, 'x', size);
        sillage_event(test, sized, sillage_string(text, text), sillage_int(size, size));
    }
}

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Each event holds a time from before it, so the next holds one from after it. */
static void emit_times(void)
{
    for (int number = 0; number < 20000; number++) {
        const int64_t before = now();

        sillage_event(test, timed, sillage_int(before, before));
        while (now() < before + 1000) {
        }
    }
}

static void emit_odd_names(void)
{
    static const struct sillage_enumerator labels[] = {{"a \"b\"\n", 1, 1}, {"backwards", 9, 2}};
    static const struct sillage_field fields[] = {
        {.name = "struct", .type = SILLAGE_TYPE_SIGNED, .size = 4},
        {.name = "two words", .type = SILLAGE_TYPE_SIGNED, .size = 4},
        {.name = "two_words", .type = SILLAGE_TYPE_SIGNED, .size = 4},
        {.name = "Bool", .type = SILLAGE_TYPE_SIGNED, .size = 4, .count = 2, .enumerators = labels},
    };
    static const struct sillage_field nameless = {.type = SILLAGE_TYPE_SIGNED, .size = 4};
    static const struct sillage_description odd = {sizeof odd, 0, 4, "odd:\"};\\", fields, NULL};
    static const struct sillage_description bad = {sizeof bad, 0, 1, "odd:bad", &nameless, NULL};
    static struct sillage_site sites[] = {SILLAGE_SITE_INIT(&odd), SILLAGE_SITE_INIT(&bad)};

    for (int index = 0; index < 2; index++) {
        if (sillage_site_enabled(&sites[index]))
            sillage_site_emit(&sites[index], (union sillage_value[]){{4}, {3}, {2}, {1}});
    }
}

int main(int argc, char **argv)
{
    const char *wanted = argv[argc - 1];

    if (strcmp(wanted, "shifting") == 0)
        emit_shifting_strings();
    else if (strcmp(wanted, "sizes") == 0)
        emit_sizes();
    else if (strcmp(wanted, "times") == 0)
        emit_times();
    else
        emit_odd_names();
    return 0;
}
