/* The program that the manual's examples trace. It serves five requests, of which one fails. */
#include <sillage.h>
#include <unistd.h>

static void serve(const char *path, int status, int milliseconds)
{
    sillage_span(shop, request, sillage_string(path, path));

    usleep(milliseconds * 1000);
    sillage_event(shop, reply, sillage_string(path, path), sillage_int(status, status));
}

int main(void)
{
    serve("/", 200, 1);
    serve("/tea", 200, 2);
    serve("/cart", 200, 2);
    serve("/pay", 503, 80);
    serve("/", 200, 1);
    return 0;
}
