/* Plain calls of every shape. It prints how often each function ran. */
#include "counted.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define FUNCTIONS(each)                                                                        \
    each(fibonacci) each(many) each(sum_of) each(halve) each(widen) each(is_even) each(is_odd) \
        each(outer) each(inner) each(descend) each(work) each(compare) each(getppid)
FUNCTIONS(DECLARE_COUNT)

static volatile int zero;

KEPT int fibonacci(int n)
{
    COUNT(fibonacci);
    if (n < 2)
        return n;

    const volatile int sum = fibonacci(n - 1) + fibonacci(n - 2);
    return sum;
}

KEPT long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
    COUNT(many);
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

KEPT double sum_of(int count, ...)
{
    double sum = 0;
    va_list rest;

    COUNT(sum_of);
    va_start(rest, count);
    while (count--)
        sum += va_arg(rest, double);
    va_end(rest);
    return sum;
}

KEPT long double halve(long double value)
{
    COUNT(halve);
    return value / 2;
}

struct wide {
    long low, high;
};

KEPT struct wide widen(long value)
{
    COUNT(widen);
    return (struct wide){value, -value};
}

KEPT int is_odd(int n);

KEPT int is_even(int n)
{
    COUNT(is_even);
    return n ? is_odd(n - 1) : 1;
}

KEPT int is_odd(int n)
{
    COUNT(is_odd);
    return n ? is_even(n - 1) : 0;
}

KEPT int inner(void)
{
    COUNT(inner);
    COUNT(getppid);
    return getppid();
}

KEPT int outer(void)
{
    COUNT(outer);
    return inner();
}

KEPT int descend(int depth)
{
    COUNT(descend);

    const volatile int below = depth ? descend(depth - 1) + 1 : is_even(5 + zero);
    return below;
}

KEPT void *work(void *unused)
{
    COUNT(work);
    CHECK(fibonacci(15 + zero) == 610);
    return unused;
}

KEPT int compare(const void *left, const void *right)
{
    COUNT(compare);
    return *(const int *)left - *(const int *)right;
}

int main(void)
{
    const long one = 1 + zero;
    int numbers[] = {5, 3, 9, 1, 7};
    pthread_t threads[4];

    for (int round = 0; round < 3; round++) {
        errno = EDOM;
        CHECK(many(one, 2, 3, 4, 5, 6, 7, 8, 9, 10 * one) == 385);
        CHECK(sum_of(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10. * one) == 55);
        CHECK(halve(7 * one) == 3.5);
        CHECK(widen(one).high == -1);
        CHECK(outer() >= 0);
        CHECK(errno == EDOM);
    }
    CHECK(is_even(1000 * one));
    CHECK(descend(20000 * one) == 20000);
    qsort(numbers, 5, sizeof *numbers, compare);
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], NULL, work, NULL);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    FUNCTIONS(PRINT_COUNT)
    return 0;
}
