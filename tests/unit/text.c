#include "unit.h"

#include "base/escape.h"
#include "base/glob.h"
#include "base/nearest.h"
#include "base/units.h"

#include <string.h>

static bool matches(const char *pattern, const char *text)
{
    return glob_matches(pattern, text, strlen(text));
}

TEST(stars_match_any_run)
{
    assert_true(matches("*", ""));
    assert_true(matches("app:*", "app:start"));
    assert_true(matches("*a*b", "xaxbxab"));
    assert_false(matches("*a*b", "xaxbxa"));
    assert_false(matches("app", "app:start"));
    assert_true(matches("a\\*", "a*"));
    assert_false(matches("a\\*", "ab"));
}

TEST(sizes_and_durations_parse_with_units)
{
    uint64_t value;

    assert_true(parse_size("512k", &value) && value == 524288);
    assert_true(parse_size("8MiB", &value) && value == 8388608);
    assert_true(parse_duration("200", 1000, &value) && value == 200000);
    assert_true(parse_duration("5ms", 1000, &value) && value == 5000000);
    assert_false(parse_size("-1", &value));
    assert_false(parse_size("17179869184G", &value));
    assert_false(parse_count("12 ", &value));
}

TEST(numbers_are_shown_for_reading)
{
    assert_string_equal(show_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(show_size(1536).text, "1.5 KiB");
    assert_string_equal(show_duration(1234567).text, "1.23 ms");
}

TEST(control_characters_are_escaped)
{
    AUTO_BUFFER struct buffer out = {0};

    escape_lines_for_terminal(&out, "é\x1b[2J\n\xc2\x9b");
    assert_string_equal(out.data, "é\\x1b[2J\n\\x9b");
}

TEST(only_a_close_name_is_suggested)
{
    struct nearest slip = {.typed = "reqest"}, stranger = {.typed = "zebra"};

    nearest_offer(&slip, "app:reply");
    nearest_offer(&slip, "app:request");
    nearest_offer(&stranger, "app:request");
    assert_string_equal(slip.best, "app:request");
    assert_null(stranger.best);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stars_match_any_run),
        cmocka_unit_test(sizes_and_durations_parse_with_units),
        cmocka_unit_test(numbers_are_shown_for_reading),
        cmocka_unit_test(control_characters_are_escaped),
        cmocka_unit_test(only_a_close_name_is_suggested),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
