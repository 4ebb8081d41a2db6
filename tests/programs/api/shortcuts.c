/*
 * For each line of its input, emits a grid of values, and prints how many calls of the library that
 * took. It is linked with --wrap=sillage_site_emit.
 *
 *     grid     as it is
 *     blind    with the sites' gates taken away, so a look at one would crash
 *     fork     makes a child instead, and prints its id
 *     child    in that child
 */
#include <sillage.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static long calls;

void __real_sillage_site_emit(struct sillage_site *site, const union sillage_value *values);
void __wrap_sillage_site_emit(struct sillage_site *site, const union sillage_value *values)
{
    calls++;
    __real_sillage_site_emit(site, values);
}

static __attribute__((noinline)) void emit_grid(void)
{
    sillage_span(grid, whole);
    for (int a = -3; a <= 3; a++) {
        for (unsigned char b = 0; b < 5; b++) {
            sillage_event(grid, cell, sillage_int(a, a), sillage_float(half, b / 2.0F),
                          sillage_int(b, b), sillage_string(s, b % 2 ? "odd" : "even"),
                          sillage_int(sum, a + b));
        }
    }
    sillage_event_at(SILLAGE_ERROR, grid, level, sillage_int(a, SILLAGE_ERROR));
    sillage_event_at(SILLAGE_DEBUG, grid, level, sillage_int(a, SILLAGE_DEBUG));
}

static void emit_blindly(void)
{
    const size_t count = __stop_sillage_sites - __start_sillage_sites;
    const uint32_t *gates[count];

    for (size_t index = 0; index < count; index++)
        gates[index] =
            __atomic_exchange_n(&__start_sillage_sites[index]->gate, NULL, __ATOMIC_SEQ_CST);
    emit_grid();
    for (size_t index = 0; index < count; index++)
        __start_sillage_sites[index]->gate = gates[index];
}

int main(void)
{
    int orders[2];
    pid_t child = 0;

    if (pipe(orders) != 0)
        return 1;
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        calls = 0;
        if (strcmp(line, "fork\n") == 0 && !(child = fork())) {
            close(orders[1]);
            if (read(orders[0], line, 1) == 1) {
                emit_grid();
                printf("%ld\n", calls);
                fflush(stdout);
            }
            _exit(0);
        } else if (strcmp(line, "fork\n") == 0) {
            printf("%d\n", child);
        } else if (strcmp(line, "child\n") == 0) {
            if (write(orders[1], line, 1) != 1)
                return 1;
        } else {
            (strcmp(line, "blind\n") == 0 ? emit_blindly : emit_grid)();
            printf("%ld\n", calls);
        }
    }
    return 0;
}
