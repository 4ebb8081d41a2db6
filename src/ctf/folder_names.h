/* The names of the folders and files that a session's or a recording's output is made of. */
#pragma once

#define CTF_KERNEL_FOLDER "kernel"
#define CTF_SAMPLES_FOLDER "samples"
#define CTF_USER_FOLDER "ust"
#define CTF_PER_USER_FOLDER CTF_USER_FOLDER "/uid"
#define CTF_PER_PROCESS_FOLDER CTF_USER_FOLDER "/pid"
#define CTF_PER_CONTAINER_FOLDER CTF_USER_FOLDER "/container"
#define CTF_SYMBOLS_FOLDER "symbols"
/* These two hold a folder for each rotated chunk or each save, with those above in it. */
#define CTF_ARCHIVES_FOLDER "archives"
#define CTF_SAVES_FOLDER "saves"

/* The files below are Sillage's own. They are hidden, so other readers pass over them. */

/*
 * Beside `metadata`: the stream files that were written there, so that a reader can tell when a
 * copy lacks one. Each line is a size that the file had reached, a space and the file's name.
 * Those are the sizes of plain files, so that compressing a trace leaves the list as it is.
 */
#define CTF_STREAM_LIST ".streams"

/* Beside `metadata`: the frames of the stacks that events refer to by number. */
#define CTF_STACK_LIST ".stacks"
#define CTF_STACK_LIST_HEADING "sillage-stacks 1"

/* At the top of a recording until it is complete. Its recorder holds a write lock on it. */
#define CTF_RECORDING_MARK ".recording"
/* In place of that, if the recorder was killed and what the buffers held was then written out. */
#define CTF_KILLED_MARK ".killed"

/* At the top of a trace, once the session of `lttng` that wrote there has been destroyed. */
#define CTF_FINISHED_MARK ".finished"

/* Beside `metadata`, from a release whose killed recorder lost what the buffers held. */
#define CTF_ABANDONED_MARK ".abandoned"
