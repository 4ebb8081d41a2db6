/* Files that Sillage keeps with a trace. They are hidden, so other readers pass over them. */
#pragma once

/*
 * Beside `metadata`: the stream files that were written there, so that a reader can tell when a
 * copy lacks one. Each line is a size that the file had reached, a space and the file's name.
 */
#define CTF_STREAM_LIST ".streams"

/* At the top of a recording until it is complete. Its recorder holds a write lock on it. */
#define CTF_RECORDING_MARK ".recording"
/* In place of that, if the recorder was killed and what the buffers held was then written out. */
#define CTF_KILLED_MARK ".killed"

/* Beside `metadata`, from a release whose killed recorder lost what the buffers held. */
#define CTF_ABANDONED_MARK ".abandoned"
