/* The list is /tmp/perf-PID.map. Each line has an address and a size in hexadecimal, and a name. */
#include "analysis/symbols/generated_code.h"

#include "base/buffer.h"
#include "base/sorted.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

struct listed_code {
    uint64_t offset, size;
    size_t order;
    char *name;
};

typedef VECTOR(struct listed_code) listed_code_vector;

DEFINE_CLEANUP(FILE *, fclose)

/* Anybody can put anything in /tmp. */
static FILE *open_list(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;

    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_uid == geteuid() || !geteuid()))
        return fdopen(file, "r");
    close_cleanup(&file);
    return NULL;
}

static void read_list(FILE *list, uint64_t upper_half, listed_code_vector *codes)
{
    AUTO_FREE char *line = NULL;

    for (size_t room = 0; getline(&line, &room, list) > 0;) {
        char *rest;
        const uint64_t address = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);

        rest += strspn(rest, " \t");
        if (address >> 32 == upper_half && size && size <= UINT32_MAX && strcspn(rest, "\r\n")) {
            const struct listed_code code = {(uint32_t)address, size, codes->count,
                                             copy_bytes(rest, strcspn(rest, "\r\n"))};

            *VECTOR_ADD(codes) = code;
        }
    }
}

static int compare_codes(const void *left, const void *right)
{
    const struct listed_code *a = left, *b = right;

    return COMPARE(a->offset, b->offset) ?: COMPARE(a->order, b->order);
}

char *generated_code_table(const struct module *module)
{
    const char *mark = strrchr(module->path, '@');
    AUTO_FREE char *path = copy_bytes(module->path, mark - module->path);
    AUTO(fclose) FILE *list = open_list(path);
    listed_code_vector codes = {0};
    struct buffer table = {0};
    size_t kept = 0;

    if (!list)
        return NULL;
    read_list(list, strtoull(mark + 1, NULL, 16), &codes);
    if (codes.count)
        qsort(codes.items, codes.count, sizeof *codes.items, compare_codes);
    /* Where code took the place of other code, the list does not say when. The later name holds. */
    VECTOR_FOR_EACH(code, &codes) {
        struct listed_code *last = kept ? &codes.items[kept - 1] : NULL;

        if (!last || code->offset >= last->offset + last->size) {
            codes.items[kept++] = *code;
        } else if (code->order > last->order) {
            free(last->name);
            *last = *code;
        } else {
            free(code->name);
        }
    }
    codes.count = kept;
    buffer_printf(&table, SYMBOL_TABLE_MAGIC " %d\n", SYMBOL_TABLE_VERSION);
    VECTOR_FOR_EACH(code, &codes) {
        buffer_printf(&table, "s %" PRIx64 " %" PRIx64 " %s\n", code->offset, code->size,
                      code->name);
        free(code->name);
    }
    buffer_append_string(&table, "end\n");
    VECTOR_FREE(&codes);
    return buffer_take(&table);
}
