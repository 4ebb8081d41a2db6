/* Calls back through code that it has generated, and lists that code as a JIT compiler would. */
#include "work.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each makes a frame with a frame pointer, and calls its first argument. */
#ifdef __x86_64__
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

APART static void called_back(void)
{
    work_for(100000);
}

int main(int argc, char **argv)
{
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(page, page + sizeof code);
    ((void (*)(void (*)(void)))page)(called_back);
    if (argc == 1)
        return 0;
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());

    FILE *list = fopen(path, "w");
    fprintf(list, "%p 100 replaced\n%lx %zx %s\r\n", page, (long)page, sizeof code, argv[1]);
    puts(path);
    return fclose(list);
}
