/*
 * Interrupts each layout's sequence at each of its instructions, twice. A signal handler writes an
 * event of its own over whatever was stored, and then either lets the writer go on or abandons it.
 *
 * A line of the input is an offset, the function to call, and a letter for each field: its size or
 * s. For each event it prints the letters, the serial number, and whether its call returned.
 */
#include "trap.h"

#include <sched.h>
#include <setjmp.h>
#include <sillage/event.h>
#include <stdbool.h>
#include <string.h>

enum {
    MOST_LAYOUTS = 64,
    MOST_FIELDS = 12,
    /* The first events of a ring, and one in a millisecond, take no straight sequence. */
    MOST_TRIES = 1000000,
};

bool sillage_private_write_bare(const struct sillage_site *site);
bool sillage_private_write_address(const struct sillage_site *site, uint64_t address);
bool sillage_private_write_packed(const struct sillage_site *site, const void *fields);

static struct layout {
    char name[32];
    struct sillage_field fields[MOST_FIELDS];
    struct sillage_description description;
    struct sillage_site site;
} layouts[MOST_LAYOUTS];

static const char field_names[MOST_FIELDS][2] = {"a", "b", "c", "d", "e", "f",
                                                 "g", "h", "i", "j", "k", "l"};
/* Aligned, so that it is not near the end of a page. */
static _Alignas(256) const
    char text[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

static struct layout *intruder;
static volatile long serials, interrupted_serial;
static volatile bool was_hit;
static sigjmp_buf abandoned;

/* `letters` starts with an underscore, so that it is never empty. */
static struct layout *layout_of(const char *letters)
{
    struct layout *layout = layouts;
    uint16_t count = 0;

    while (*layout->name && strcmp(layout->name + 2, letters) != 0)
        layout++;
    if (*layout->name)
        return layout;
    sprintf(layout->name, "t:%s", letters);
    for (const char *letter = letters + 1; *letter; letter++, count++) {
        layout->fields[count].name = field_names[count];
        layout->fields[count].type = *letter == 's' ? SILLAGE_TYPE_STRING : SILLAGE_TYPE_UNSIGNED;
        layout->fields[count].size = *letter == 's' ? 0 : *letter - '0';
    }
    layout->description = (struct sillage_description){.size = sizeof layout->description,
                                                       .field_count = count,
                                                       .name = layout->name,
                                                       .fields = layout->fields};
    layout->site = (struct sillage_site)SILLAGE_SITE_INIT(&layout->description);
    return layout;
}

static void emit(struct layout *layout, const char *function, long serial)
{
    union sillage_value values[MOST_FIELDS] = {0};

    for (int index = 0; index < layout->description.field_count; index++) {
        if (layout->fields[index].type == SILLAGE_TYPE_STRING)
            values[index].string = text + (serial * 7 + index) % (sizeof text - 1);
        else
            values[index].u = (serial * 16 + index) * UINT64_C(0x9e3779b97f4a7c15);
    }
    if (!sillage_site_enabled(&layout->site))
        abort();
    if (!(!strcmp(function, "bare")      ? sillage_private_write_bare(&layout->site)
          : !strcmp(function, "address") ? sillage_private_write_address(&layout->site, values->u)
          : !strcmp(function, "packed")  ? sillage_private_write_packed(&layout->site, values)
                                         : false))
        sillage_site_emit(&layout->site, values);
}

static void intrude(void)
{
    const long serial = serials++;

    was_hit = true;
    emit(intruder, "emit", serial);
    printf("%s %ld 1\n", intruder->name + 2, serial);
}

static void intrude_and_abandon(void)
{
    intrude();
    siglongjmp(abandoned, 1);
}

static void interrupt(struct layout *layout, const char *function, uintptr_t offset,
                      void (*action)(void))
{
    was_hit = false;
    trap_set(dlsym(RTLD_DEFAULT, "sillage_site_emit"), offset, action);
    for (long tries = 0; !was_hit; tries++) {
        if (tries == MOST_TRIES) {
            fprintf(stderr, "%lx was never reached\n", (long)offset);
            exit(1);
        }
        emit(layout, function, interrupted_serial = serials++);
        printf("%s %ld 1\n", layout->name + 2, interrupted_serial);
    }
}

int main(void)
{
    static char offset[32], function[32], letters[MOST_FIELDS + 2];
    cpu_set_t one_cpu = {0};

    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    intruder = layout_of("_2s8");
    while (scanf("%31s %31s %13s", offset, function, letters) == 3) {
        interrupt(layout_of(letters), function, strtoul(offset, NULL, 16), intrude);
        if (!sigsetjmp(abandoned, true))
            interrupt(layout_of(letters), function, strtoul(offset, NULL, 16), intrude_and_abandon);
        printf("%s %ld 0\n", letters, interrupted_serial);
    }
    return 0;
}
