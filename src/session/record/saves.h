/* The --save-on options of `record`: triggers that write a flight recorder's buffers out. */
#pragma once

#include "session/record/child.h"
#include "session/record/folder.h"
#include "session/record/settings.h"
#include "session/trigger/triggers.h"

struct saves {
    const struct record_settings *settings;
    struct triggers *triggers; /* NULL if none is wanted */
    struct session *session;
    const struct trace_folder *folder;
    const struct child *child;
    string_vector made; /* the reason for each save so far */
    size_t latest_slow; /* 1 more than the index of the last save of a slow span, or 0 */
    uint64_t limited, passed_over;
};

/* The caller has set the settings, the session, the folder and the child. */
MUST_CHECK struct error *saves_begin(struct saves *saves, struct engine *engine);
/* For a session that has stopped: acts on what is still to be judged, and on the command's end. */
MUST_CHECK struct error *saves_finish(struct saves *saves, struct engine *engine);
/* Where the save of that index goes in a recording's folder. To be freed. */
char *save_path(const char *folder, size_t index);
void saves_clear(struct saves *saves);
