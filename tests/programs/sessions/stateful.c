/* Has state, and obeys lines: "n ID NAME" names a thing, "g ID" ends it, "u COUNT" uses things. */
#include <pthread.h>
#include <signal.h>
#include <sillage.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void name(long id, const char *text)
{
    const short sizes[] = {(short)id, 2};

    sillage_state(app, thing, id, sillage_string(name, text), sillage_array(sizes, sizes, 2));
}

static void *rename_often(void *id)
{
    char text[32];

    for (int round = 0; round <= 20000; round++) {
        snprintf(text, sizeof text, "round %d", round);
        name((long)id, text);
    }
    return NULL;
}

static void rename_in_threads(void)
{
    pthread_t threads[4];

    for (long id = 0; id < 4; id++)
        pthread_create(&threads[id], NULL, rename_often, (void *)(100 + id));
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
}

static char *unreadable;

static void name_within(int number)
{
    mprotect(unreadable, 1, PROT_READ);
    name(number, "within");
}

/* The library faults as it keeps the text, so the handler's event finds the state locked. */
static void name_while_naming(long id)
{
    unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, name_within);
    name(id, unreadable);
}

static void use(long count)
{
    for (long index = 0; index < count; index++)
        sillage_event(app, use, sillage_int(index, index));
}

int main(void)
{
    static char large[30000];
    char line[100], text[100] = "";
    long number = 0;

    memset(large, 'x', sizeof large - 1);
    while (fgets(line, sizeof line, stdin)) {
        sscanf(line + 1, "%ld %99s", &number, text);
        if (*line == 'n')
            name(number, text);
        if (*line == 'g')
            sillage_state_gone(app, thing, number);
        if (*line == 'u')
            use(number);
        if (*line == 's')
            name_while_naming(number);
        if (*line == 't')
            rename_in_threads();
        if (*line == 'p')
            sillage_event(app, plain, sillage_int(number, number), sillage_string(text, text));
        for (long id = 0; *line == 'l' && id < number; id++)
            name(id, large);
        if (*line == 'f' && !fork()) {
            use(1);
            _exit(0);
        }
        wait(NULL);
        printf("%d\n", getpid());
        fflush(stdout);
    }
    return 0;
}
