#include "session/attach/image.h"

#include "base/sorted.h"
#include "base/starts_with.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

DEFINE_CLEANUP(FILE *, fclose)

static char *rights_of(pid_t thread)
{
    AUTO_FREE char *users = procfs_status(thread, "Uid:");
    AUTO_FREE char *groups = procfs_status(thread, "Gid:");
    AUTO_FREE char *capabilities = procfs_status(thread, "CapPrm:");

    return format_string("%s %s %s", users ?: "", groups ?: "", capabilities ?: "");
}

int image_open(pid_t pid, struct image *image)
{
    const pid_t thread = procfs_living_thread(pid);

    *image =
        (struct image){pid, .program = procfs_program_inode(thread), .rights = rights_of(thread)};
    image->is_roots = starts_with(image->rights, "0\t");
    image->memory = procfs_open(thread, "mem", O_RDWR);
    if (image->memory < 0)
        return errno;
    image_reread_mappings(image);
    return 0;
}

bool image_vouches_for(const struct image *image, pid_t thread)
{
    AUTO_FREE char *rights = rights_of(thread);

    return procfs_program_inode(thread) == image->program &&
           (image->is_roots || strcmp(rights, image->rights) == 0);
}

static void forget_mappings(struct image *image)
{
    VECTOR_FOR_EACH(mapping, &image->mappings)
        free(mapping->path);
    VECTOR_FREE(&image->mappings);
}

void image_close(struct image *image)
{
    forget_mappings(image);
    free(image->rights);
    close_cleanup(&image->memory);
    *image = IMAGE_CLOSED;
}

/* An address that is not mapped gives an error, but memory that is no more gives an end of file. */
bool image_is_gone(const struct image *image)
{
    return pread(image->memory, &(char){0}, 1, 0) == 0;
}

struct error *image_explain_loss(const struct image *image)
{
    return error_code(error_new("Process %d has ended, or has become another program", image->pid),
                      IMAGE_MAY_SETTLE);
}

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
    return pread(image->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(image->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

char *image_read_string(const struct image *image, uint64_t address, size_t longest)
{
    char *text = allocate(longest + 1, 1);

    if (pread(image->memory, text, longest, (off_t)address) < 0)
        *text = 0;
    return text;
}

void image_reread_mappings(struct image *image)
{
    AUTO_FREE char *path = format_string("/proc/%d/maps", procfs_living_thread(image->pid));
    AUTO(fclose) FILE *maps = fopen(path, "re");
    AUTO_FREE char *line = NULL;

    forget_mappings(image);
    for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
        struct image_mapping mapping;
        char access[5];
        int path_at = 0;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping.start, &mapping.end, access, &mapping.offset, &mapping.inode,
                   &path_at) != 5)
            continue;
        mapping.is_code = access[2] == 'x';
        mapping.path = copy_bytes(line + path_at, strcspn(line + path_at, "\n"));
        *VECTOR_ADD(&image->mappings) = mapping;
    }
}

const struct image_mapping *image_mapping_at(const struct image *image, uint64_t address)
{
    const size_t index = BISECT(mapping, &image->mappings, mapping->end <= address);

    return index < image->mappings.count && image->mappings.items[index].start <= address
               ? &image->mappings.items[index]
               : NULL;
}

bool image_is_sillages(const struct image_mapping *mapping)
{
    const char *name = strrchr(mapping->path, '/') ?: "";

    return strstr(name, "libsillage") || strstr(name, "liblttng-ust");
}

int image_open_file(pid_t thread, const char *path, int flags,
                    bool (*is_right)(const struct stat *, const void *), const void *context)
{
    AUTO_CLOSE int place = procfs_open(thread, path, O_PATH);
    AUTO_FREE char *again = format_string("/proc/self/fd/%d", place);
    struct stat status;

    return fstat(place, &status) == 0 && S_ISREG(status.st_mode) && is_right(&status, context)
               ? open(again, flags | O_CLOEXEC)
               : -1;
}
