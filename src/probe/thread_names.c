#include "probe/thread_names.h"

#include "probe/private.h"
#include "probe/syscall_ban.h"
#include "probe/thread.h"
#include "shared/segment.h"
#include "shared/thread_notes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static struct thread_notes *notes;
static __thread uint32_t noted_tid __attribute__((tls_model("initial-exec")));

static int segment = -1;
static uint64_t nonce;

void thread_names_start(void)
{
    const int saved = errno;
    const char *text = secure_getenv(THREAD_NOTES_VARIABLE);
    char *rest = NULL;
    const long id = text ? strtol(text, &rest, 10) : -1;

    if (id >= 0 && *rest == ':') {
        nonce = strtoull(rest + 1, NULL, 16);
        STORE(&segment, id, RELEASE);
    }
    errno = saved;
}

static void attach(void)
{
    const int id = LOAD(&segment, ACQUIRE);
    struct shmid_ds status;
    struct thread_notes *found = id < 0 ? NULL : segment_attach(id, 0, &status), *none = NULL;

    /* The recorder may be long gone, and its id given to another segment. */
    if (found && (status.shm_segsz != sizeof *found || found->nonce != nonce ||
                  !CAS(&notes, &none, found, RELEASE, RELAXED)))
        segment_detach(found);
    if (id >= 0)
        STORE(&segment, -1, RELEASE);
}

bool thread_names_hold(uintptr_t address)
{
    const struct thread_notes *attached = LOAD(&notes, RELAXED);

    return attached && address - (uintptr_t)attached < sizeof *attached;
}

static uint32_t pid_namespace_of(uint32_t pid)
{
    static uint64_t known; /* a process's id above its namespace */
    uint64_t both = LOAD(&known, RELAXED);
    struct stat status;

    if (both >> 32 != pid || pid == 1) {
        both = (uint64_t)pid << 32 |
               (stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0);
        STORE(&known, both, RELAXED);
    }
    return (uint32_t)both;
}

static void add_note(uint32_t tid, const char *name, bool is_start)
{
    const uint64_t index = __atomic_fetch_add(&notes->count, 1, __ATOMIC_RELAXED);
    struct thread_note *const shared = thread_note_at(notes, index);
    struct thread_note note = {.pid = getpid(), .tid = tid, .is_start = is_start};

    note.pid_namespace = pid_namespace_of(note.pid);
    memcpy(note.name, name, strnlen(name, sizeof note.name - 1));
    note.time = clock_read(CLOCK_REALTIME);
    STORE(&shared->number, 0, RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(&shared->time, &note.time, sizeof note - offsetof(struct thread_note, time));
    STORE(&shared->number, index + 1, RELEASE);
}

/* The child of vfork shares its parent's memory, and is noted when it has become a program. */
ALWAYS_INLINE bool may_note(void)
{
    return LOAD(&notes, ACQUIRE) && !this_thread.vfork_depth && system_calls_begin();
}

static void note_own_name(bool even_if_noted)
{
    const int saved = errno;
    char name[THREAD_NOTE_NAME_SIZE] = "";

    if (!may_note())
        return;

    const uint32_t tid = syscall(SYS_gettid);
    const bool is_start = noted_tid != tid;

    noted_tid = tid;
    if ((is_start || even_if_noted) && prctl(PR_GET_NAME, name, 0, 0, 0) == 0)
        add_note(tid, name, is_start);
    system_calls_end();
    errno = saved;
}

void thread_names_note_self(void)
{
    const int saved = errno;

    if (LOAD(&segment, ACQUIRE) >= 0 && !this_thread.vfork_depth && system_calls_begin()) {
        attach();
        system_calls_end();
    }
    note_own_name(false);
    errno = saved;
}

/* The id of a thread's processor clock holds the complement of its own. 0 if it has ended. */
static uint32_t tid_of(pthread_t thread)
{
    clockid_t clock;

    return pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

void sillage_private_note_rename(pthread_t thread, const char *name)
{
    const int saved = errno;

    if (pthread_equal(thread, pthread_self())) {
        note_own_name(true);
    } else if (may_note()) {
        add_note(tid_of(thread), name, false);
        system_calls_end();
    }
    errno = saved;
}

/* As libc does it. A static program has no other definition to pass the call on to. */
static int set_name(pthread_t thread, const char *name)
{
    const size_t length = strlen(name);
    char path[sizeof "/proc/self/task/4294967295/comm"];

    if (length >= THREAD_NOTE_NAME_SIZE)
        return ERANGE;
    if (pthread_equal(thread, pthread_self()))
        return syscall(SYS_prctl, (long)PR_SET_NAME, name, 0L, 0L, 0L) ? errno : 0;
    snprintf(path, sizeof path, "/proc/self/task/%u/comm", tid_of(thread));

    const long file = syscall(SYS_openat, (long)AT_FDCWD, path, (long)(O_RDWR | O_CLOEXEC));
    if (file < 0)
        return errno;

    const int status = syscall(SYS_write, file, name, length) < 0 ? errno : 0;
    syscall(SYS_close, file);
    return status;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((weak)) SILLAGE_API int pthread_setname_np(pthread_t thread, const char *name)
{
    const int status = set_name(thread, name);

    if (!status)
        sillage_private_note_rename(thread, name);
    return status;
}
