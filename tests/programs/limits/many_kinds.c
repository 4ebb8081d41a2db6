/* many_kinds PREFIX COUNT: emits one event of each of so many kinds, twice over. */
#include <sillage/event.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const long count = argc > 2 ? atol(argv[2]) : 0;
    struct sillage_site *sites = calloc(count, sizeof *sites);
    long open_gates = 0;

    for (long index = 0; index < count; index++) {
        struct sillage_description *description = calloc(1, sizeof *description);
        char *name;

        if (asprintf(&name, "%s:kind%ld", argv[1], index) < 0)
            abort();
        *description = (struct sillage_description){.size = sizeof *description, .name = name};
        sites[index] = (struct sillage_site)SILLAGE_SITE_INIT(description);
    }
    for (long index = 0; index < 2 * count; index++) {
        if (sillage_site_enabled(&sites[index % count]))
            sillage_site_emit(&sites[index % count], NULL);
    }
    for (long index = 0; index < count; index++)
        open_gates += *sites[index].gate != 0;
    printf("%ld\n", open_gates);
    return 0;
}
