#include "session/record/thread_notes.h"

#include "analysis/symbols/thread_names.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "ctf/folder_names.h"
#include "session/discovery/procfs.h"
#include "shared/ring/clock.h"
#include "shared/segment.h"

#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/wait.h>

struct error *thread_notes_open(struct thread_notes **opened)
{
    int id;
    struct thread_notes *notes = segment_create(IPC_PRIVATE, sizeof *notes, 0600, false, &id);

    if (!notes)
        return error_system(errno, "Threads will have no names: cannot make shared memory");
    if (getrandom(&notes->nonce, sizeof notes->nonce, GRND_NONBLOCK) < 0)
        notes->nonce = getpid();

    AUTO_FREE char *value = format_string("%d:%" PRIx64, id, notes->nonce);
    setenv(THREAD_NOTES_VARIABLE, value, 1);
    *opened = notes;
    return NULL;
}

void thread_notes_close(struct thread_notes *notes)
{
    if (notes)
        shmdt(notes);
}

static void add_note(struct thread_notes *notes, const struct thread_note *note)
{
    struct thread_note *shared = thread_note_at(notes, notes->count);

    *shared = *note;
    shared->number = ++notes->count;
}

void thread_notes_look_at(struct thread_notes *notes, pid_t pid, struct map *seen,
                          int64_t *last_look)
{
    const int64_t now = clock_read(CLOCK_REALTIME);
    pid_vector threads = {0};
    struct stat namespace;

    if (!notes || !procfs_stat(procfs_living_thread(pid), "ns/pid", &namespace))
        return;
    procfs_list_threads(pid, &threads);
    VECTOR_FOR_EACH(thread, &threads) {
        AUTO_FREE char *name = procfs_name(*thread);
        const uint64_t hash = hash_bytes(name, strlen(name)) | 1, before = map_get(seen, *thread);

        if (!*name || hash == before)
            continue;

        /* A new thread's first event came after the last look. */
        struct thread_note note = {.time = *last_look ?: now,
                                   .pid_namespace = namespace.st_ino,
                                   .pid = procfs_inner_pid(pid),
                                   .tid = procfs_inner_pid(*thread),
                                   .is_start = !before};
        snprintf(note.name, sizeof note.name, "%s", name);
        add_note(notes, &note);
        map_set(seen, *thread, hash);
    }
    VECTOR_FREE(&threads);
    *last_look = now;
}

static void append_note(struct buffer *text, struct thread_notes *notes, uint64_t index)
{
    const struct thread_note *shared = thread_note_at(notes, index);

    if (__atomic_load_n(&shared->number, __ATOMIC_ACQUIRE) != index + 1)
        return;

    struct thread_note note = *shared;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (__atomic_load_n(&shared->number, __ATOMIC_RELAXED) != index + 1)
        return;
    note.name[sizeof note.name - 1] = '\0';
    for (char *mark = note.name; (mark = strpbrk(mark, "\r\n"));)
        *mark = '?';
    buffer_printf(text, "%c %" PRId64 " %" PRIu32 " %" PRIu32 " %" PRIu32 " %s\n",
                  note.is_start ? 's' : 'r', note.time, note.pid_namespace, note.pid, note.tid,
                  note.name);
}

static struct error *write_beside(const FTSENT *metadata, const struct buffer *text)
{
    AUTO_FREE char *path =
        format_string("%.*s" THREAD_NAMES_FILE, metadata->fts_pathlen - metadata->fts_namelen,
                      metadata->fts_path);
    FILE *file = fopen(path, "we");

    if (!file)
        return error_system(errno, "Cannot create %s", path);

    const bool is_written = fputs(text->data, file) >= 0;
    return fclose(file) == 0 && is_written ? NULL : error_system(errno, "Cannot write %s", path);
}

DEFINE_CLEANUP(FTS *, fts_close)

struct error *thread_notes_keep(struct thread_notes *notes, const char *folder, int64_t end,
                                const struct child *command)
{
    const uint64_t count = notes ? __atomic_load_n(&notes->count, __ATOMIC_RELAXED) : 0;
    AUTO_FREE char *root = format_string("%s/" CTF_USER_FOLDER, folder);
    AUTO_BUFFER struct buffer text = {0};

    if (!count)
        return NULL;
    buffer_append_string(&text, THREAD_NAMES_HEADER "\n");
    if (end)
        buffer_printf(&text, "e %" PRId64 "\n", end);
    if (end && command->has_ended && WIFSIGNALED(command->status))
        buffer_printf(&text, "k %" PRId64 " %d\n",
                      (int64_t)(clock_read(CLOCK_REALTIME) - (monotonic_now() - command->ended_at)),
                      command->pid);
    for (uint64_t index = 0; index < count; index++) {
        if (index == THREAD_NOTES_KEPT && count > 2 * THREAD_NOTES_KEPT)
            index = count - THREAD_NOTES_KEPT;
        append_note(&text, notes, index);
    }

    AUTO(fts_close) FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F && strcmp(entry->fts_name, "metadata") == 0)
            TRY(error_prefix(write_beside(entry, &text), "Threads will have no names"));
    return NULL;
}
