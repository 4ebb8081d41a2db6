#include "sources/sample/images.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/starts_with.h"
#include "shared/held_files.h"
#include "sources/patch/return_points.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define VDSO "[vdso]"
#define DELETED " (deleted)"

enum {
    /* Past this, the tables of programs that have ended are let go. */
    MOST_BYTES = 256 << 20,
    BYTES_OF_AN_IMAGE = 4096,
};

static uint64_t weight_of(const struct code_image *image)
{
    return BYTES_OF_AN_IMAGE + image->file.tables.size + image->file.go.size;
}

static void free_image(struct code_image *image)
{
    free((char *)image->name.description);
    code_file_free(&image->file);
    map_free(&image->functions);
    free(image);
}

static void drop_unused(struct code_images *images)
{
    size_t kept = 0;

    map_free(&images->by_mapping);
    VECTOR_FOR_EACH(image, &images->all) {
        if ((*image)->users) {
            images->all.items[kept++] = *image;
        } else {
            map_remove(&images->by_identity, (*image)->identity);
            free_image(*image);
        }
    }
    images->all.count = kept;
    images->bytes = 0;
}

/* As a traced program does, since the recorder's first thread owns the files that it holds. */
static void hand_to_recorder(const struct code_file *file, const char *path, int descriptor)
{
    const char *name = strchr(getenv(HELD_FILES_VARIABLE) ?: "", ':');
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct iovec parts[] = {{(void *)&file->build_id_size, 1},
                            {(void *)file->build_id, file->build_id_size},
                            {(void *)path, strlen(path)}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    const struct msghdr message = {.msg_iov = parts,
                                   .msg_iovlen = COUNT_OF(parts),
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (!name)
        return;

    const size_t length = strnlen(name + 1, sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, name + 1, length);
    *CMSG_FIRSTHDR(&message) =
        (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &descriptor, sizeof descriptor);
    if (connect(connection, (void *)&address,
                offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
        sendmsg(connection, &message, MSG_NOSIGNAL);
}

/* `descriptor` may be -1. */
static struct code_image *add_image(struct code_images *images, uint64_t identity, const char *path,
                                    int descriptor)
{
    struct code_image *image = NEW(struct code_image);
    struct buffer description = {0};

    if (images->bytes > MOST_BYTES)
        drop_unused(images);
    if (code_file_read(descriptor, &image->file) && *path == '/') {
        hand_to_recorder(&image->file, path, descriptor);
        if (strstr(path, "cyg-profile"))
            image->return_points = code_file_find_export(descriptor, RETURN_POINTS_SYMBOL);
    }
    for (size_t at = 0; at < image->file.build_id_size; at++)
        buffer_printf(&description, "%02x", image->file.build_id[at]);
    buffer_printf(&description, " %s", path);
    image->name = (struct stack_file){stack_file_number(description.data), description.data};
    image->identity = identity;
    images->bytes += weight_of(image);
    map_set_pointer(&images->by_identity, identity, image);
    return *VECTOR_ADD(&images->all) = image;
}

/* Every native process has the same. Its section headers are the last thing in it. */
static int copy_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    const int copy = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

    if (copy < 0 || write(copy, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) > 0)
        return copy;
    close(copy);
    return -1;
}

/* The process may have ended, be in a container, or have had its file replaced since. */
static bool find_file(uint32_t pid, const struct mapped_code *mapped, char **found,
                      struct stat *status)
{
    AUTO_STRINGS string_vector places = {0};

    *VECTOR_ADD(&places) = format_string("/proc/%" PRIu32 "/root%s", pid, mapped->path);
    *VECTOR_ADD(&places) = copy_string(mapped->path);
    *VECTOR_ADD(&places) = format_string("/proc/%" PRIu32 "/exe", pid);
    *VECTOR_ADD(&places) = format_string("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
                                         mapped->begin, mapped->end);
    VECTOR_FOR_EACH(place, &places) {
        /* An overlay shows another device than the kernel maps, and perhaps another inode. */
        if (stat(*place, status) == 0 && S_ISREG(status->st_mode) &&
            (status->st_ino == mapped->inode ||
             (place == places.items && status->st_dev != mapped->device))) {
            *found = TAKE(*place);
            return true;
        }
    }
    return false;
}

static struct code_image *image_of_file(struct code_images *images, uint32_t pid,
                                        const struct mapped_code *mapped, uint64_t mapping_key)
{
    const char *mark = strstr(mapped->path, DELETED);
    AUTO_FREE char *path =
        copy_bytes(mapped->path, mark ? (size_t)(mark - mapped->path) : strlen(mapped->path));
    AUTO_FREE char *found = NULL;
    struct stat status;

    /* With that mark, no file that has taken its place can lend it wrong names. */
    if (!find_file(pid, mapped, &found, &status)) {
        AUTO_FREE char *gone = format_string("%s" DELETED, path);

        return map_get_pointer(&images->by_mapping, mapping_key)
                   ?: add_image(images, mapping_key, gone, -1);
    }

    /* A build may write another program to the same path and inode. */
    const uint64_t parts[] = {mapping_key, status.st_size, status.st_mtim.tv_sec,
                              status.st_mtim.tv_nsec};
    const uint64_t identity = hash_bytes(parts, sizeof parts);
    struct code_image *known = map_get_pointer(&images->by_identity, identity);
    AUTO_CLOSE int file = known ? -1 : open(found, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    return known ?: add_image(images, identity, path, file);
}

static bool is_anonymous(const char *path)
{
    return *path != '/' || starts_with(path, "//anon") || starts_with(path, "/memfd:") ||
           starts_with(path, "/dev/zero") || starts_with(path, "/SYSV") ||
           starts_with(path, "/anon_hugepage");
}

struct code_image *code_image_of(struct code_images *images, uint32_t pid,
                                 const struct mapped_code *mapped)
{
    const uint64_t key = hash_pair(hash_bytes(mapped->path, strlen(mapped->path)), mapped->inode);

    if (strcmp(mapped->path, VDSO) == 0) {
        struct code_image *known = map_get_pointer(&images->by_identity, key);
        AUTO_CLOSE int copy = known ? -1 : copy_vdso();

        return known ?: add_image(images, key, VDSO, copy);
    }
    if (is_anonymous(mapped->path))
        return NULL;

    struct code_image *image = image_of_file(images, pid, mapped, key);
    map_set_pointer(&images->by_mapping, key, image);
    return image;
}

uint64_t code_image_base(const struct code_image *image, const struct mapped_code *mapped)
{
    /* The kernel gives the vDSO's address for its offset. */
    const uint64_t first = *mapped->path == '/' ? mapped->file_offset : 0;

    VECTOR_FOR_EACH(segment, &image->file.segments) {
        if (segment->file_offset < first + (mapped->end - mapped->begin) &&
            first < segment->file_offset + segment->size)
            return mapped->begin - first + segment->file_offset - segment->offset;
    }
    return mapped->begin - first;
}

uint32_t code_image_function(struct code_image *image, uint32_t offset)
{
    uint64_t known = map_get(&image->functions, offset);
    struct go_function function;
    struct frame_row row;

    if (!known) {
        known = 1 + (go_function_find(&image->file.go, offset, &function) ? function.offset
                     : frame_row_find(&image->file.tables, offset, &row)  ? row.function
                                                                          : offset);
        map_set(&image->functions, offset, known);
    }
    return known - 1;
}

void code_images_free(struct code_images *images)
{
    VECTOR_FOR_EACH(image, &images->all)
        free_image(*image);
    VECTOR_FREE(&images->all);
    map_free(&images->by_identity);
    map_free(&images->by_mapping);
}
