/* The --save-on options of `record`: triggers that write a flight recorder's buffers out. */
#pragma once

#include "cli/command.h"
#include "cli/record/child.h"
#include "cli/record/folder.h"
#include "session/trigger/triggers.h"

struct save {
    char *path; /* below the recording's folder */
    char *reason;
};

struct saves {
    VECTOR(struct trigger) wanted;
    bool on_crash, at_end;
    uint64_t most; /* on spans and events */

    struct triggers *triggers; /* NULL if none is wanted */
    struct session *session;
    const struct trace_folder *folder;
    const struct child *child;
    VECTOR(struct save) made;
    uint64_t limited, passed_over;
};

bool saves_are_wanted(const struct arguments *arguments);
MUST_CHECK struct error *saves_read_options(const struct arguments *arguments, struct saves *saves);
/* The caller has set the session, the folder and the child. */
MUST_CHECK struct error *saves_begin(struct saves *saves, struct engine *engine);
/* For a session that has stopped: acts on what is still to be judged, and on the command's end. */
MUST_CHECK struct error *saves_finish(struct saves *saves, struct engine *engine);
void saves_print(const struct saves *saves, bool quiet);
void saves_clear(struct saves *saves);
