#include "cli/record/mender.h"

#include "ctf/packet.h"

#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

enum {
    STACK_SIZE = 256 << 10
};

struct orders {
    const char *folder;
    int lifeline;
};

static off_t whole_packets(int file, off_t size)
{
    struct ctf_packet packet;
    off_t end = 0;

    while (pread(file, &packet, sizeof packet, end) == sizeof packet) {
        if (packet.magic != CTF_PACKET_MAGIC || packet.packet_size < 8 * sizeof packet)
            return size;
        if (packet.packet_size / 8 > (uint64_t)(size - end))
            break;
        end += (off_t)(packet.packet_size / 8);
    }
    return end;
}

/* A blank line follows each declaration, and is found nowhere inside one. */
static off_t whole_declarations(int file, off_t size)
{
    AUTO_FREE char *text = allocate(size + 1, 1);

    if (pread(file, text, size, 0) != size)
        return size;
    while (size >= 2 && memcmp(&text[size - 2], "\n\n", 2) != 0)
        size--;
    return size;
}

static void mark_abandoned(const char *metadata, int folder_length)
{
    AUTO_FREE char *mark = format_string("%.*s" CTF_ABANDONED_MARK, folder_length, metadata);

    mknod(mark, S_IFREG | 0660, 0);
}

static int mend_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    AUTO_CLOSE int file = type == FTW_F ? open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK) : -1;

    if (file < 0)
        return 0;

    const bool is_metadata = strcmp(path + place->base, "metadata") == 0;
    const off_t size = (is_metadata ? whole_declarations : whole_packets)(file, status->st_size);

    if (is_metadata)
        mark_abandoned(path, place->base);
    return size < status->st_size ? ftruncate(file, size) : 0;
}

static int stand_by(void *argument)
{
    static const char *const parts[] = {"ust", "kernel"};
    const struct orders *orders = argument;

    /* It must outlive a kill of the whole group, and keep no pipe of the command's open. */
    setsid();
    dup2(orders->lifeline, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    while (read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EINTR) {
    }
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        AUTO_FREE char *path = format_string("%s/%s", orders->folder, parts[index]);

        nftw(path, mend_file, 8, FTW_PHYS);
    }
    return 0;
}

struct error *mender_start(struct mender *mender, const char *folder)
{
    AUTO_FREE char *stack = allocate(STACK_SIZE, 1);
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "Cannot make a pipe");

    AUTO_CLOSE int reading_end = ends[0];
    const pid_t pid = clone(stand_by, stack + STACK_SIZE, 0, &(struct orders){folder, reading_end});
    if (pid < 0) {
        struct error *error = error_system(errno, "Cannot start a process");

        close(ends[1]);
        return error;
    }
    *mender = (struct mender){pid, ends[1]};
    return NULL;
}

void mender_dismiss(struct mender *mender)
{
    if (!mender->pid)
        return;
    kill(mender->pid, SIGKILL);
    waitpid(mender->pid, NULL, __WCLONE);
    close(mender->lifeline);
    mender->pid = 0;
}
