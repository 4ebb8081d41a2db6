/* What the hidden files of ctf/folder_names.h say about a trace that Sillage wrote. */
#pragma once

#include "ctf/reader/copies.h"

/* Warns if the folder is a recording that did not end as usual. True if it still runs. */
bool markers_check_recording(const char *folder, warning_vector *warnings);
/* The same for the recording that a folder such as TOP/ust/uid is in, if any. */
bool markers_check_enclosing_recording(const char *folder, warning_vector *warnings);
/* Warns of each stream file that is gone from beside its metadata, or shorter than it once was. */
void markers_check_streams(const char *folder, warning_vector *warnings);
