/*
 * The names of the threads under `sillage record`. A thread notes its own once, at its first event,
 * and so does whoever renames one. Events need not carry names, and a trace gains none for them.
 */
#pragma once

#include <stdint.h>

/* The segment's id and, after a colon, its nonce in hexadecimal. */
#define THREAD_NOTES_VARIABLE "SILLAGE_THREAD_NOTES"

enum {
    /* So many of the first notes stay for good, and as many of the latest. */
    THREAD_NOTES_KEPT = 1 << 17,
    THREAD_NOTE_NAME_SIZE = 16,
};

struct thread_note {
    uint64_t number; /* from 1; cleared first and set last, so a reader can tell a torn note */
    int64_t time;    /* since the Epoch */
    uint32_t pid_namespace, pid, tid;
    uint32_t is_start;
    char name[THREAD_NOTE_NAME_SIZE];
};

struct thread_notes {
    uint64_t nonce;
    uint64_t count;
    struct thread_note notes[2 * THREAD_NOTES_KEPT];
};

static inline struct thread_note *thread_note_at(struct thread_notes *notes, uint64_t index)
{
    return &notes->notes[index < THREAD_NOTES_KEPT ? index
                                                   : THREAD_NOTES_KEPT + index % THREAD_NOTES_KEPT];
}
