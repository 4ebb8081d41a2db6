#include "base/map.h"

#include "unit.h"

#include <stdlib.h>

enum {
    KEYS = 300
};

static void agrees_with_an_array(void **state)
{
    uint64_t values[KEYS] = {0};
    struct map map = {0};

    (void)state;
    srandom(1);
    for (uint64_t step = 1; step < 100000; step++) {
        uint64_t key = random() % KEYS, other = random() % KEYS;

        if (random() % 2) {
            map_set(&map, key << 20, values[key] = step);
        } else {
            assert_int_equal(map_remove(&map, key << 20), values[key]);
            values[key] = 0;
        }
        assert_int_equal(map_get(&map, other << 20), values[other]);
    }
    assert_true(map.capacity <= 4 * KEYS);
    map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
