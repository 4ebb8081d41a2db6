/* The printer's numbers, against printf's. */
#include "unit.h"
#include "views/text/append.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void expect(struct buffer *out, const char *format, ...)
{
    char expected[64];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(expected, sizeof expected, format, arguments);
    va_end(arguments);
    buffer_append_string(out, "");
    assert_string_equal(out->data, expected);
    out->size = 0;
}

static void check_integer(struct buffer *out, uint64_t number)
{
    append_decimal(out, number, false);
    expect(out, "%" PRIu64, number);
    append_decimal(out, -number, true);
    expect(out, "%" PRId64, -number);
    append_radix(out, number, 4, 1);
    expect(out, "%" PRIX64, number);
    append_radix(out, number, 3, 1);
    expect(out, "%" PRIo64, number);
}

TEST(integers_match_printf)
{
    AUTO_BUFFER struct buffer out = {0};

    for (uint64_t half = 0; half < 10000; half++)
        check_integer(&out, half * 10001);
    for (uint64_t i = 0, power = 1; i < 64; i++, power *= 10) {
        for (int step = -1; step <= 1; step++) {
            check_integer(&out, power + step);
            check_integer(&out, (UINT64_C(1) << i) + step);
        }
    }
}

TEST(reals_match_printf_at_and_near_ties)
{
    AUTO_BUFFER struct buffer out = {0};

    srandom(1);
    for (int i = 0; i < 200000; i++) {
        double real = (double)(i % 4 ? random() % 20000000 - 10000000 : 9999990 + i / 4 % 11);

        for (long shift = random() % 14; shift--;)
            real /= 10;
        append_rounded_real(&out, real);
        expect(&out, "%g", real);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_match_printf),
        cmocka_unit_test(reals_match_printf_at_and_near_ties),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
