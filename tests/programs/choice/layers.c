/* A small tree of calls, whose shape the tests of choosing know. With an argument, it floods. */
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "kept.h"

static jmp_buf back;

KEPT void tiny(void)
{
    WORK();
}

KEPT void parse_head(void)
{
    tiny();
    WORK();
}

KEPT void parse_body(void)
{
    tiny();
    tiny();
    WORK();
}

KEPT void serve(void)
{
    parse_head();
    parse_body();
    WORK();
}

KEPT void descend(int levels)
{
    if (levels > 1)
        descend(levels - 1);
    else if (levels)
        longjmp(back, 1);
    WORK();
}

KEPT void audit(void)
{
    if (!setjmp(back))
        descend(3);
    tiny();
    WORK();
}

KEPT void flood(long count)
{
    while (count--)
        tiny();
    WORK();
}

int main(int argc, char **argv)
{
    void *plugin = getenv("PLUGIN") ? dlopen(getenv("PLUGIN"), RTLD_NOW) : NULL;

    if (argc > 1) {
        flood(atol(argv[1]));
        return 0;
    }
    serve();
    audit();
    serve();
    if (plugin)
        ((void (*)(void))dlsym(plugin, "extend"))();
    WORK();
    return 0;
}
