/* A C program that opens a plug-in by a relative path, may lose its file, and calls its run(). */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3 || chdir(argv[1]) != 0)
        return 2;

    int (*run)(bool) = dlsym(dlopen("./plugin.so", RTLD_NOW), "run");
    if (strcmp(argv[2], "delete") == 0 && (unlink("plugin.so") != 0 || unlink(argv[0]) != 0))
        return 3;
    return chdir("/") != 0 || run(true);
}
