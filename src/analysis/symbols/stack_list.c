#include "analysis/symbols/stack_list.h"

#include "base/hash.h"
#include "base/starts_with.h"
#include "ctf/folder_names.h"
#include "shared/stack_table.h"

#include <stdio.h>
#include <sys/stat.h>

#define FILE_MARK "file "

struct list_line {
    uint64_t number;
    struct listed_stack stack;
};

/* A dash leaves `*value` as it is. */
static bool read_field(const char **at, char after, uint64_t *value)
{
    char *end = (char *)*at + 1;

    if (**at != '-')
        *value = strtoull(*at, &end, 16);
    if (end == *at || *end != after)
        return false;
    *at = end + 1;
    return true;
}

static void read_file(struct stack_listing *listing, const char *at)
{
    uint64_t number = 0;

    if (!read_field(&at, ' ', &number))
        return;

    const size_t id_length = strspn(at, "0123456789abcdef");
    const char *const end = strchr(at, '\n');
    if (at[id_length] == ' ' && end)
        *VECTOR_ADD(&listing->files) =
            (struct listed_file){number, copy_bytes(at, id_length),
                                 copy_bytes(at + id_length + 1, end - (at + id_length + 1))};
}

/* A stack's number follows from the rest of its line, which shows whether that is whole. */
static void read_stack(struct stack_listing *listing, const char *at, struct list_line *line)
{
    struct listed_stack *stack = &line->stack;

    stack->caller = line->number;
    if (read_field(&at, ' ', &line->number) && read_field(&at, ' ', &stack->caller) &&
        read_field(&at, ' ', &stack->file) && read_field(&at, '\n', &stack->offset) &&
        line->number == stack_number(stack->caller, stack->file, stack->offset) &&
        !map_get(&listing->stacks_by_number, line->number)) {
        *VECTOR_ADD(&listing->stacks) = *stack;
        map_set(&listing->stacks_by_number, line->number, listing->stacks.count);
    }
}

struct error *stack_listing_read(struct stack_listing *listing, const char *folder, bool files_only)
{
    AUTO_FREE char *path = format_string("%s/" CTF_STACK_LIST, folder);
    const uint64_t key = hash_bytes(path, strlen(path));
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size == map_get(&listing->sizes, key))
        return NULL;
    if (status.st_size)
        map_set(&listing->sizes, key, status.st_size);

    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(errno, "Cannot open %s", path);

    AUTO_FREE char *text = NULL;
    struct list_line line = {0};
    const off_t restart = map_get(&listing->restarts, key);
    fseeko(file, restart < status.st_size ? restart : 0, SEEK_SET);
    for (size_t capacity = 0; getline(&text, &capacity, file) > 0;) {
        if (starts_with(text, FILE_MARK))
            read_file(listing, text + strlen(FILE_MARK));
        else if (strcmp(text, CTF_STACK_LIST_HEADING "\n") == 0)
            map_set(&listing->restarts, key, ftello(file));
        else if (!files_only)
            read_stack(listing, text, &line);
    }

    struct error *error = ferror(file) ? error_system(errno, "Cannot read %s", path) : NULL;
    fclose(file);
    return error;
}

void stack_listing_free(struct stack_listing *listing)
{
    VECTOR_FOR_EACH(file, &listing->files) {
        free(file->build_id);
        free(file->path);
    }
    VECTOR_FREE(&listing->files);
    VECTOR_FREE(&listing->stacks);
    map_free(&listing->stacks_by_number);
    map_free(&listing->sizes);
    map_free(&listing->restarts);
}
