#include "unit.h"

#include "filter_event.h"
#include "shared/filter/program.h"
#include "shared/filter/step.h"

/* Checks that the linked filter and the tree agree, and gives their verdicts; -1 if refused. */
static int verdicts_of(const char *text)
{
    AUTO(filter_node_free) struct filter_node *tree = NULL;
    AUTO(error_free) struct error *error = filter_parse(text, &tree);
    AUTO_BUFFER struct buffer program = {0};

    if (error)
        return -1;
    assert_null(filter_compile(text, &program));
    const unsigned verdicts = linked_verdicts(program.data, program.size);
    if (verdicts != evaluated_verdicts(tree))
        fail_msg("%s: linked %#x, evaluated %#x", text, verdicts, evaluated_verdicts(tree));
    return verdicts;
}

TEST(filters_select_the_right_events)
{
    const char *cases[][2] = {
        {"n > 2 && n <= 4 || !n", "034"},
        {"3 < n && -6 <= small", "456"},
        {"n & 1 == 1", "1357"},
        {"n >= -9223372036854775808", "01234567"},
        {"!(n > 9223372036854775807)", "01234567"},
        {"big > 0", "012"},
        {"port == 82", "2"},
        {"single == 1.5 || real < -.9", "03"},
        {"real && 1", "0123567"},
        {"(0 || n) == 1", "1234567"},
        {"n == 1 || sequence[3] == 1", "157"},
        {"n == 1 || array[3]", ""},
        {"n == 1 || missing", ""},
        {"n == 1 || word == 1", ""},
        {"n == 2 || 1 << small", "02"},
        {"word == \"ap*\"", "12"},
        {"word == \"*an*\" || word == \"a\\*\"", "35"},
        {"word > \"cafe\"", "7"},
        {"word == \"(null)\"", "6"},
        {"text == \"bcd*\"", "357"},
        {"$ctx.vtid == 104 && $ctx.procname == \"w*r\" && $ctx.ip == 0x1000", "4"},
    };

    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        int expected = 0;

        for (const char *digit = cases[index][1]; *digit; digit++)
            expected |= 1 << (*digit - '0');
        if (verdicts_of(cases[index][0]) != expected)
            fail_msg("%s: %#x", cases[index][0], verdicts_of(cases[index][0]));
    }
}

TEST(a_fault_has_a_caret_under_it)
{
    const char *cases[][3] = {
        {"n = 1", "  ^", "cannot assign"},
        {"n + 1 > 2", "  ^", "arithmetic is not supported"},
        {"(n > 1", "      ^", "expected `)`"},
        {"", "^", "expected a field"},
        {"word == \"\xc3\xa9\" && 09", "               ^^", "not a number"},
        {"word == \"abc", "        ^", "no closing quote"},
        {"n &&\t\"a\" == 1", "         ^^", "a string with a number"},
        {"array[n]", "      ^", "constant integer"},
        {"n > 18446744073709551616", "    ^^^^^^^^^^^^^^^^^^^^", "64 bits"},
        {"1.5 & n", "    ^", "only integers"},
        {"word < \"*a\"", "     ^", "cannot order"},
    };

    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct buffer program = {0};
        AUTO(error_free) struct error *error = filter_compile(cases[index][0], &program);

        assert_non_null(error);
        assert_string_equal(strrchr(error->cause, '\n') + strlen("\n    "), cases[index][1]);
        assert_non_null(strstr(error->cause, cases[index][2]));
        assert_int_equal(program.size, 0);
    }
}

static int verdicts_of_repeated(const char *before, int times, const char *after)
{
    AUTO_BUFFER struct buffer text = {0};

    for (int count = 0; count < times; count++)
        buffer_append_string(&text, before);
    buffer_append_string(&text, "n");
    for (int count = 0; count < times; count++)
        buffer_append_string(&text, after);
    return verdicts_of(text.data);
}

TEST(filters_work_up_to_their_limits_and_are_refused_past_them)
{
    assert_int_equal(verdicts_of_repeated("0 || 1 && (", FILTER_MAX_DEPTH, ")"), 0xfe);
    assert_int_equal(verdicts_of_repeated("(", FILTER_MAX_DEPTH + 1, ")"), -1);
    assert_int_equal(verdicts_of_repeated("n | (", FILTER_MAX_DEPTH - 1, ")"), 0xfe);
    assert_int_equal(verdicts_of_repeated("n | (", FILTER_MAX_DEPTH, ")"), -1);
    assert_int_equal(verdicts_of_repeated("0 || ", FILTER_MAX_TERMS / 2 - 1, ""), 0xfe);
    assert_int_equal(verdicts_of_repeated("0 || ", FILTER_MAX_TERMS / 2, ""), -1);
    assert_int_equal(verdicts_of_repeated("!", 60000, ""), -1);
    assert_int_equal(verdicts_of_repeated(" ", FILTER_MAX_TEXT - 1, ""), 0xfe);
    assert_int_equal(verdicts_of_repeated(" ", FILTER_MAX_TEXT, ""), -1);
}

TEST(comparisons_with_constants_link_to_plain_tests)
{
    AUTO_BUFFER struct buffer program = {0};
    struct filter_step steps[64];
    uint32_t bits = 0;

    assert_null(filter_compile("n > 1 && (-2 == small || big & 4)", &program));
    assert_true(filter_linked_size(program.data, program.size) <= sizeof steps);
    assert_true(filter_link(program.data, program.size, &sample_description, steps, &bits));
    const struct filter_step *second = &steps[steps[0].next[1]], *third = &steps[second->next[0]];
    assert_true(steps[0].code == STEP_TEST && second->code == STEP_TEST &&
                third->code == STEP_TEST);
    assert_true(steps[0].next[0] == STEP_END && second->next[1] == STEP_END);
    assert_true(third->next[0] == STEP_END && third->next[1] == STEP_END);
}

#define PICK(choices) (choices)[random() % COUNT_OF(choices)]

static void generate(struct buffer *text, int depth)
{
    static const char *const numbers[] = {"n",
                                          "n",
                                          "n",
                                          "small",
                                          "big",
                                          "port",
                                          "real",
                                          "single",
                                          "0",
                                          "1",
                                          "3",
                                          "-2",
                                          "64",
                                          "0.5",
                                          "array[1]",
                                          "sequence[2]",
                                          "0x7fffffffffffffff",
                                          "0x8000000000000000",
                                          "$ctx.vtid",
                                          "(word < text)",
                                          "(word == \"a*\")"};
    static const char *const unary[] = {"!", "!", "-", "~", "", "", "", ""};
    static const char *const binary[] = {
        "&&", "||", "&&", "||", "==", "!=", "<", "<=", ">", ">=", "&", "&", "|", "^", "<<", ">>"};

    buffer_append_string(text, PICK(unary));
    if (!depth || random() % 4 == 0) {
        buffer_append_string(text, PICK(numbers));
        return;
    }
    buffer_append_string(text, "(");
    generate(text, depth - 1);
    buffer_printf(text, " %s ", PICK(binary));
    generate(text, depth - 1);
    buffer_append_string(text, ")");
}

TEST(linking_keeps_the_meaning_of_random_filters)
{
    int selective = 0;

    for (int round = 0; round < 30000; round++) {
        AUTO_BUFFER struct buffer text = {0};

        generate(&text, 1 + round % 4);
        const int verdicts = verdicts_of(text.data);
        selective += verdicts > 0 && verdicts < 0xff;
    }
    assert_true(selective > 3000);
}

TEST(a_damaged_program_is_refused_or_runs_within_bounds)
{
    AUTO_BUFFER struct buffer program = {0};
    int refused = 0;

    assert_null(
        filter_compile("n >= 0 || !(word == \"a*b\" && sequence[1] & 2) || $ctx.vtid", &program));
    for (size_t size = 0; size < program.size; size++)
        assert_int_equal(linked_verdicts(program.data, size), 0);
    for (int round = 0; round < 50000; round++) {
        AUTO_FREE uint8_t *damaged = copy_bytes(program.data, program.size);

        for (int count = 0; count <= round % 4; count++)
            damaged[random() % program.size] = round % 2 ? random() : random() % (FILTER_OR + 2);
        refused += !linked_verdicts(damaged, program.size);
    }
    assert_in_range(refused, 1, 49999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_select_the_right_events),
        cmocka_unit_test(a_fault_has_a_caret_under_it),
        cmocka_unit_test(filters_work_up_to_their_limits_and_are_refused_past_them),
        cmocka_unit_test(comparisons_with_constants_link_to_plain_tests),
        cmocka_unit_test(linking_keeps_the_meaning_of_random_filters),
        cmocka_unit_test(a_damaged_program_is_refused_or_runs_within_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
