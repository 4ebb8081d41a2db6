/* Five requests that overlap, of which the last two fail, and an event that only looks like a span.
 */
#include <sillage.h>

__attribute__((noinline)) static void inner(void)
{
    sillage_event(app, step_begin);
}

__attribute__((noinline)) static void outer(void)
{
    inner();
    inner();
}

int main(void)
{
    for (int id = 0; id < 5; id++)
        sillage_async_begin(app, request, id, sillage_string(path, id % 2 ? "/odd" : "/even"));
    for (int id = 0; id < 5; id++) {
        sillage_span(app, work, sillage_int(size, 10 * id));
        outer();
        sillage_async_end(app, request, id, sillage_int(status, id >= 3 ? 500 : 200));
    }
    return 0;
}
