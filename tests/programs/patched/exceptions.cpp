/* Throws through calls, with and without clean-ups, and from a library. */
#include "counted.h"

#include <stdexcept>
#include <vector>

#define FUNCTIONS(each) each(fail) each(pass_on) each(guard) each(rethrow) each(leaf) each(reach)
FUNCTIONS(DECLARE_COUNT)

static volatile int sink;

extern "C" {
KEPT void leaf()
{
    COUNT(leaf);
}

KEPT void fail(int code)
{
    COUNT(fail);
    if (code >= 0)
        throw code;
}

KEPT void pass_on(int code)
{
    COUNT(pass_on);
    fail(code);
}

KEPT void guard(int depth, int code)
{
    struct cleaner {
        __attribute__((always_inline)) ~cleaner()
        {
            leaf();
        }
    } cleaner;

    COUNT(guard);
    if (depth)
        guard(depth - 1, code);
    else
        pass_on(code);
}

KEPT void rethrow(int code)
{
    COUNT(rethrow);
    try {
        guard(3, code);
    } catch (int) {
        leaf();
        throw;
    }
}

KEPT int reach(const std::vector<int> &numbers)
{
    COUNT(reach);
    return numbers.at(sink + 7);
}
}

int main()
{
    int caught = 0;

    for (int round = 0; round < 100; round++) {
        try {
            round % 2 ? rethrow(round) : fail(round);
        } catch (int code) {
            caught += code == round;
        }
        try {
            sink = reach(std::vector<int>(2));
        } catch (const std::out_of_range &) {
            caught++;
        }
    }
    CHECK(caught == 200 && leaf_calls == 250);
    FUNCTIONS(PRINT_COUNT)
    return 0;
}
