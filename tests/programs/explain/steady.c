/* Does the same work in each run, but for one step, whose share is its argument, in percent. */
#include <sillage.h>
#include <stdlib.h>

static volatile uint64_t result = 1;

__attribute__((no_instrument_function)) static void compute(int turns)
{
    uint64_t value = result;

    while (turns--)
        value = (value ^ value >> 29) * 0x9e3779b97f4a7c15 + 1;
    result = value;
}

static void parse(int size)
{
    sillage_span(app, parse);
    compute(size);
}

static void query(int size)
{
    sillage_span(app, query);
    compute(size);
}

static void render(int size)
{
    sillage_span(app, render);
    compute(size);
}

int main(int argc, char **argv)
{
    const int percent = argc > 1 ? atoi(argv[1]) : 100;

    for (int id = 0; id < 400; id++) {
        const int size = 100 + id * 37 % 50;

        sillage_span(app, request);
        parse(size * 100);
        query(size * 3 * percent);
        render(size * 200);
    }
    return 0;
}
