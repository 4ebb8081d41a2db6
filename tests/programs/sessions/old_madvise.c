/* Preloaded, it answers as Linux did before 5.14. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int madvise(void *start, size_t size, int advice)
{
    if (advice <= MADV_PAGEOUT)
        return (int)syscall(SYS_madvise, start, size, advice);
    errno = EINVAL;
    return -1;
}
