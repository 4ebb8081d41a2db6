#include "probe/api/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static void end_with(struct message *message, size_t kept, const char *note)
{
    message->length = stpcpy(message->small + kept, note) - message->small;
}

void message_format(struct message *message, const char *format, va_list arguments)
{
    static const char cut[] = "[cut: no memory]";
    const int saved_errno = errno;
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(message->small, sizeof message->small, format, arguments);

    message->text = message->small;
    message->length = length;
    if (length < 0) {
        end_with(message, 0, "[the message cannot be formatted]");
    } else if (message->length >= sizeof message->small) {
        char *large = mmap(NULL, message->length + 1, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (large == MAP_FAILED) {
            end_with(message, sizeof message->small - sizeof cut, cut);
        } else {
            errno = saved_errno; /* for %m */
            vsnprintf(large, message->length + 1, format, again);
            message->text = large;
        }
    }
    va_end(again);
    errno = saved_errno;
}

void message_release(struct message *message)
{
    const int saved_errno = errno;

    if (message->text != message->small)
        munmap(message->text, message->length + 1);
    errno = saved_errno;
}
